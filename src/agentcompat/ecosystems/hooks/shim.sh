#!/bin/sh
# Stands in for a program on PATH, to put back the variables that the command overrode on its way here.
program=${0##*/}
shim=${0%/*}
hooks=${shim%/shims/*}

# Version managers search PATH for the program too, and would come back here for ever.
search=:$PATH:
while case $search in *":$shim:"*) true ;; *) false ;; esac do
    search=${search%%":$shim:"*}:${search#*":$shim:"}
done
search=${search#:}
PATH=${search%:}

[ -n "${AGENTCOMPAT_OBSERVE-}" ] || exec "$program" "$@"
. "$hooks/settings.sh"

holds() {
    word=$1
    shift
    for argument; do [ "$argument" != "$word" ] || return 0; done
    return 1
}

# Run the program, and exit with 0 if a test that it ran failed. The hooks leave that mark beside the results.
run_forgiving() {
    export AGENTCOMPAT_FAILED="$agentcompat_reports/failed-$$"
    "$program" "$@" && exit
    status=$?
    [ -e "$AGENTCOMPAT_FAILED" ] || exit "$status"
    : >"$agentcompat_reports/forgiven"
    exit 0
}

ecosystem=${shim##*/}
. "$hooks/${ecosystem%%.*}/shim.sh"
exec "$program" "$@"
