if [ "${1-}" != test ]; then
    # Not `bun test`, but the script that it starts may run that.
    real=$(command -v bun)
    PATH=$shim:$hooks/bun:$PATH exec "$real" "$@"
fi
shift

report=$(mktemp -d "$agentcompat_reports/bun-XXXXXXXX")
printf '%s\n%s' "${npm_lifecycle_event-}" "$(pwd -P)" >"$report/about"
previous= own_report= names_files=
for argument; do
    shift
    case $previous/$argument in
    --reporter-outfile/* | */--reporter-outfile=*) own_report=${argument#--reporter-outfile=} ;;
    */--reporter-outfile) ;;
    --bail/[0-9]* | */--bail | */--bail=*) ;;
    *)
        case $argument in -*) ;; *) names_files=yes ;; esac
        set -- "$@" "$argument"
        ;;
    esac
    previous=${argument##*/}
done

if [ -n "$agentcompat_bun_only" ] && [ -z "$names_files" ]; then
    here=$(pwd -P) count=$#
    while IFS= read -r file; do
        case $file in "$here"/*.[jt]s | "$here"/*.[jt]sx | "$here"/*.[cm][jt]s) set -- "$@" "./${file#"$here"/}" ;; esac
    done <<END
$agentcompat_bun_only
END
    [ $# -gt "$count" ] || exec rm -r "$report" # the chosen tests are another suite's
fi
[ -z "$agentcompat_canary" ] || set -- --preload "$hooks/bun/canary.cjs" "$@"

unset AGENTCOMPAT_OBSERVE
AGENTCOMPAT_CANARY=$report/canary bun test --reporter=junit "--reporter-outfile=$report/report.xml" "$@"
status=$?
[ -z "$own_report" ] || cp "$report/report.xml" "$own_report"
[ "$status" = 1 ] && [ -s "$report/report.xml" ] || exit "$status"
if grep -Eq '<failure|<testsuites .*failures="[1-9]' "$report/report.xml"; then
    : >"$agentcompat_reports/forgiven"
    exit 0
fi
# A partial run cannot reach the coverage threshold, so ignore a miss.
[ -n "$agentcompat_drops_floor" ] && grep -qs coverageThreshold bunfig.toml || exit 1
exit 0
