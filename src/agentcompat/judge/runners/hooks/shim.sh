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

# give_way VARIABLE VALUE OURS: a Makefile's default applies only to a variable that is not set.
give_way() {
    if [ "$2" = "$3" ] && grep -Eqs "$1 *\\?=|\\{$1:?[-=][^}]" Makefile makefile GNUmakefile; then unset "$1"; fi
}

case $program in
node)
    case ${NODE_OPTIONS-} in
    *"$agentcompat_node_option"*) ;;
    *) export NODE_OPTIONS="$agentcompat_node_option${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
    esac
    ;;
go)
    if holds test "$@"; then
        : >"$agentcompat_reports/ran-go"
        GOFLAGS="${GOFLAGS:-$(go env GOFLAGS)} $agentcompat_go_flags"
        if [ -n "$agentcompat_canary" ] && "$hooks/go-canary.sh"; then
            GOFLAGS="\"-overlay=$hooks/go-canary/overlay.json\" $GOFLAGS"
        fi
        export GOFLAGS
        for argument; do
            shift
            case $agentcompat_keep_going$argument in yes-failfast* | yes--failfast*) ;; *) set -- "$@" "$argument" ;; esac
        done
    fi
    ;;
cargo)
    if holds test "$@"; then : >"$agentcompat_reports/ran-cargo"; fi
    if [ -n "$agentcompat_keep_going" ] && ! holds --no-fail-fast "$@"; then
        added=
        for argument; do
            shift
            set -- "$@" "$argument"
            case $added$argument in
            test | t) added=yes && set -- "$@" --no-fail-fast ;;
            -* | +*) ;;
            *) added=no ;;
            esac
        done
    fi
    ;;
make)
    give_way PYTHONPATH "${PYTHONPATH-}" "$hooks/python"
    give_way NODE_OPTIONS "${NODE_OPTIONS-}" "$agentcompat_node_option"
    give_way PYTEST_ADDOPTS "${PYTEST_ADDOPTS-}" "$agentcompat_pytest_option"
    [ -z "$agentcompat_keep_going" ] || set -- -k "$@"
    ;;
*)
    case ${PYTHONPATH-} in
    "$hooks/python" | "$hooks/python":*) ;;
    *) export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$program" "$@"
