for argument; do
    case $argument in -N | --show-only* | --version | --help* | --print-labels | --list-presets | -S | --script | --build-and-test) exec ctest "$@" ;; esac
done
case $(ctest --help) in *--output-junit*) ;; *) exec ctest "$@" ;; esac # CMake 3.21 brought it

# Number the reports, so that tests of the same name from several ctest calls keep their order.
number=100
until mkdir "$agentcompat_reports/ctest-$number" 2>/dev/null; do
    [ $((number += 1)) -lt 1000 ] || exec ctest "$@"
done
report=$agentcompat_reports/ctest-$number/report.xml

chosen=$agentcompat_ctest_only
for argument; do
    shift
    case $argument in -R* | --tests-regex*) chosen= ;; esac
    [ "$argument" = --stop-on-failure ] || set -- "$@" "$argument"
done
[ -z "$chosen" ] || set -- "$@" -R "$chosen" --no-tests=ignore

unset AGENTCOMPAT_OBSERVE
ctest "$@" --output-junit "$report" && exit
status=$?
# ctest exits with 8 when tests failed and nothing else went wrong.
[ "$status" = 8 ] && grep -qs '<testcase' "$report" || exit "$status"
: >"$agentcompat_reports/forgiven"
exit 0
