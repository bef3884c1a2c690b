# Test binaries from an earlier build have no canary or a stale one, so force a rebuild.
forget_test_builds() {
    find "$agentcompat_root" ${CARGO_TARGET_DIR:+"$CARGO_TARGET_DIR"} \( -name .git -o -name node_modules \) -prune \
        -o -path '*fingerprint/*' -name 'dep-test-*' -type f -exec rm -f {} + 2>/dev/null
}

if ! holds --no-fail-fast "$@"; then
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
if holds test "$@"; then
    if [ -n "$agentcompat_canary" ]; then
        export RUSTC_WRAPPER="$hooks/rust/rustc.sh"
        [ -e "$agentcompat_reports/ran-cargo" ] || forget_test_builds
    fi
    : >"$agentcompat_reports/ran-cargo"
    run_forgiving "$@"
fi
