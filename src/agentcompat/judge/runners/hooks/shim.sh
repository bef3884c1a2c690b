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

# Cargo's test programs from before this command hold no canary, or another.
forget_test_builds() {
    find "$agentcompat_root" ${CARGO_TARGET_DIR:+"$CARGO_TARGET_DIR"} \( -name .git -o -name node_modules \) -prune \
        -o -path '*fingerprint/*' -name 'dep-test-*' -type f -exec rm -f {} + 2>/dev/null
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
        export AGENTCOMPAT_GOFLAGS="${GOFLAGS-}"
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
    if holds test "$@"; then
        if [ -n "$agentcompat_canary" ]; then
            export RUSTC_WRAPPER="$hooks/rustc.sh"
            [ -e "$agentcompat_reports/ran-cargo" ] || forget_test_builds
        fi
        : >"$agentcompat_reports/ran-cargo"
    fi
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
    # A Makefile's own choice of shell still wins over this one.
    if [ "$hooks" = "${hooks#* }" ] && grep -qs PYTHONPATH Makefile makefile GNUmakefile && make --eval=A=1 -v >/dev/null 2>&1; then
        set -- "--eval=SHELL=$hooks/make/sh" "$@"
    fi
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
