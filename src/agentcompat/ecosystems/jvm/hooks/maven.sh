#!/bin/sh
# Run Maven or its wrapper so that a failed test stops no other module, and only the chosen classes run.
[ -n "${AGENTCOMPAT_OBSERVE-}" ] || exec "$@"
. "${0%/*}/../settings.sh"
unset AGENTCOMPAT_OBSERVE

case " $* " in
*" -Dtest="* | *" verify "* | *" install "* | *" integration-test "*) ;; # -Dtest would hand Failsafe's classes to Surefire
*) [ -z "$agentcompat_maven_only" ] ||
    set -- "$@" "-Dtest=$agentcompat_maven_only" -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false ;;
esac
set -- "$@" --fail-at-end -Dmaven.test.failure.ignore=true -Dsurefire.skipAfterFailureCount=0
: >"$agentcompat_reports/forgiven"
exec "$@"
