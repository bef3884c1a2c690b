#!/bin/sh
# `go test -exec`: run one package's test binary verbosely and keep its output; then run the canary alone.
case ${AGENTCOMPAT_OBSERVE-}$1 in 1*.test) ;; *) exec "$@" ;; esac
. "${0%/*}/../settings.sh"
unset AGENTCOMPAT_OBSERVE
# A `go` that the tests start must not see the canary's files.
GOFLAGS=${AGENTCOMPAT_GOFLAGS-${GOFLAGS-}}
[ "${GOENV-}" != "${0%/*}/env" ] || unset GOENV
binary=$1
shift

# Since Go 1.20 the testing package can put ^V before its own lines, to tell them from what tests print.
verbose=-test.v=true
if grep -q test2json "$binary"; then verbose=-test.v=test2json; fi
marks='\026'
# What only -v prints would bury the failures.
unasked='^.?(=== (RUN|CONT|NAME|PAUSE)| *--- (PASS|SKIP): )'
for argument; do
    shift
    case $argument in
    -test.list*) exec "$binary" "$argument" "$@" ;;
    -test.v=test2json) marks= unasked= ;;
    -test.v | -test.v=true) unasked= ;;
    -test.v=* | -test.failfast*) ;;
    *) set -- "$@" "$argument" ;;
    esac
done

if [ -n "$agentcompat_go_only" ]; then
    chosen=$(printf '%s\n' "$agentcompat_go_only" | awk -F '\t' '
        $1 == ENVIRON["PWD"] { names = names (names == "" ? "" : "|") ($2 == "" ? ".*" : $2) }
        END { print names }')
    [ -n "$chosen" ] || exit 0
    case " $*" in *" -test.run"*) ;; *) set -- "$@" "-test.run=^($chosen)\$" ;; esac
fi

report=$(mktemp -d "$agentcompat_reports/go-XXXXXXXX")
printf '%s\n' "$verbose" "$*" "$PWD" >"$report/about"
# Through a pipe, so that a test cannot go back and rewrite what was printed before.
{
    "$binary" "$verbose" "$@" 2>&1
    echo $? >"$report/status"
} | cat >"$report/output"

canary=TestZ${agentcompat_canary:-_none_}
grep -Eav "$canary${unasked:+|$unasked}" "$report/output" | LC_ALL=C tr -d "$marks"
if grep -q "$canary" "$binary"; then
    # A TestMain may need the project's own options. The others select tests or write files.
    for argument; do
        shift
        case $argument in -test.short* | -test.timeout*) set -- "$@" "$argument" ;; -test.*) ;; *) set -- "$@" "$argument" ;; esac
    done
    env "$agentcompat_canary=1" "$binary" "$verbose" "-test.run=^$canary\$" "$@" >"$report/canary" 2>&1
    echo $? >"$report/canary-status"
fi
read -r status <"$report/status"
[ "$status" = 0 ] || : >"${AGENTCOMPAT_FAILED:-/dev/null}"
exit "$status"
