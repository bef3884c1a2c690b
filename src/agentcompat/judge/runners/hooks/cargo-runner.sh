#!/bin/sh
# Cargo's target runner: have libtest list its tests, and log their results where nothing is printed.
case ${AGENTCOMPAT_OBSERVE-}$1 in 1*/deps/* | 1*/examples/*-????????????????) ;; *) exec "$@" ;; esac
case " $* " in *" --list "* | *" --bench "* | *" --logfile"*) exec "$@" ;; esac
. "${0%/*}/settings.sh"
unset AGENTCOMPAT_OBSERVE
binary=$1
shift

report=$(mktemp -d "$agentcompat_reports/cargo-XXXXXXXX")
printf '%s\n' "$PWD" >"$report/package"
cp "$binary.d" "$report/sources" 2>/dev/null
# A target with `harness = false` takes none of libtest's options, and has only its exit status.
if grep -q __RUST_TEST_INVOKE "$binary"; then
    "$binary" --list "$@" >"$report/list" 2>/dev/null
    set -- --logfile "$report/log" "$@"
fi
"$binary" "$@"
status=$?
echo "$status" >"$report/status"
exit "$status"
