#!/bin/sh
# Cargo's target runner: have libtest list its tests, and log their results where nothing is printed.
hash=[0-9a-f][0-9a-f][0-9a-f][0-9a-f] # ends the name of a test program, but not of one for `cargo run`
case ${AGENTCOMPAT_OBSERVE-}$1 in 1*-$hash$hash$hash$hash) ;; *) exec "$@" ;; esac
case " $* " in *" --list "* | *" --bench "* | *" --logfile"*) exec "$@" ;; esac
. "${0%/*}/../settings.sh"
unset AGENTCOMPAT_OBSERVE RUSTC_WRAPPER
binary=$1
shift

report=$(mktemp -d "$agentcompat_reports/cargo-XXXXXXXX")
printf '%s\n' "$PWD" >"$report/about"
cp "$binary.d" "$report/sources" 2>/dev/null
canary=
# A target with `harness = false` takes none of libtest's options, and has only its exit status.
if grep -q __RUST_TEST_INVOKE "$binary"; then
    if [ -n "$agentcompat_canary" ] && grep -q "${agentcompat_canary}_a" "$binary"; then
        canary=$agentcompat_canary
        set -- --skip "${canary}_a" --skip "${canary}_b" --skip "${canary}_c" "$@"
    fi
    # shellcheck disable=SC2086
    set -- "$@" $agentcompat_rust_only
    "$binary" --list "$@" >"$report/list" 2>/dev/null
    set -- --logfile "$report/log" "$@"
fi
"$binary" "$@"
status=$?
echo "$status" >"$report/status"

if [ -n "$canary" ]; then
    : >"$report/canary"
    RUST_BACKTRACE=0 "$binary" --logfile "$report/canary" --ignored "$canary" >/dev/null 2>&1
fi
[ "$status" = 0 ] || : >"${AGENTCOMPAT_FAILED:-/dev/null}"
exit "$status"
