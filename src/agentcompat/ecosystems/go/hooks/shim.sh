if holds test "$@"; then
    : >"$agentcompat_reports/ran-go"
    export AGENTCOMPAT_GOFLAGS="${GOFLAGS-}"
    GOFLAGS="${GOFLAGS:-$(go env GOFLAGS)} $agentcompat_go_flags"
    if [ -n "$agentcompat_canary" ] && "$hooks/go/canary.sh"; then
        GOFLAGS="\"-overlay=$hooks/go/canary/overlay.json\" $GOFLAGS"
    fi
    export GOFLAGS
    for argument; do
        shift
        case $argument in -failfast* | --failfast*) ;; *) set -- "$@" "$argument" ;; esac
    done
    run_forgiving "$@"
fi
