# Sourced before the test command. Only builtins, so a command that starts no known runner pays nothing.
# AGENTCOMPAT_HOOKS is this folder. A runner that we observe unsets AGENTCOMPAT_OBSERVE for its tests,
# which turns every hook off in whatever they start.
export AGENTCOMPAT_OBSERVE=1
. "$AGENTCOMPAT_HOOKS/settings.sh"

# A shim for a missing program would mislead `command -v`.
for agentcompat_shim in "$AGENTCOMPAT_HOOKS"/shims/*; do
    if command -v "${agentcompat_shim##*/}" >/dev/null; then PATH=$agentcompat_shim:$PATH; fi
done

export PYTHONPATH="$AGENTCOMPAT_HOOKS/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="$agentcompat_node_option${NODE_OPTIONS:+ $NODE_OPTIONS}"
# For a pytest that the hooks cannot reach. The plugin takes this out again.
export PYTEST_ADDOPTS="$agentcompat_pytest_option${PYTEST_ADDOPTS:+ $PYTEST_ADDOPTS}"

# For a `go` that is called by its path. Not GOFLAGS, which many Makefiles use for their own ends.
if [ -z "${GOENV-}" ] && [ ! -s "${XDG_CONFIG_HOME:-$HOME/.config}/go/env" ]; then
    printf 'GOFLAGS=%s\n' "$agentcompat_go_flags" >"$AGENTCOMPAT_HOOKS/go.env"
    export GOENV="$AGENTCOMPAT_HOOKS/go.env"
fi

# Cargo splits a runner at white space, which the folder's name may hold.
case $AGENTCOMPAT_HOOKS in
*[[:space:]]*) agentcompat_runner=cargo-runner.sh PATH=$PATH:$AGENTCOMPAT_HOOKS ;;
*) agentcompat_runner=$AGENTCOMPAT_HOOKS/cargo-runner.sh ;;
esac
for agentcompat_cpu in X86_64 AARCH64; do
    for agentcompat_system in UNKNOWN_LINUX_GNU UNKNOWN_LINUX_MUSL APPLE_DARWIN; do
        export "CARGO_TARGET_${agentcompat_cpu}_${agentcompat_system}_RUNNER=$agentcompat_runner"
    done
done
export AGENTCOMPAT_RUSTDOC="${RUSTDOC-}" RUSTDOC="$AGENTCOMPAT_HOOKS/rustdoc.sh"
