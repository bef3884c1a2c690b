# Cargo splits a runner at white space, which the folder's name may hold.
case $AGENTCOMPAT_HOOKS in
*[[:space:]]*) agentcompat_runner=cargo-runner.sh PATH=$PATH:$AGENTCOMPAT_HOOKS/rust ;;
*) agentcompat_runner=$AGENTCOMPAT_HOOKS/rust/cargo-runner.sh ;;
esac
for agentcompat_cpu in X86_64 AARCH64; do
    for agentcompat_system in UNKNOWN_LINUX_GNU UNKNOWN_LINUX_MUSL APPLE_DARWIN; do
        export "CARGO_TARGET_${agentcompat_cpu}_${agentcompat_system}_RUNNER=$agentcompat_runner"
    done
done
export AGENTCOMPAT_RUSTDOC="${RUSTDOC-}" RUSTDOC="$AGENTCOMPAT_HOOKS/rust/rustdoc.sh"
