# Sourced before the test command. It uses only shell builtins, to stay cheap.
# AGENTCOMPAT_HOOKS is this folder. A runner that we observe unsets AGENTCOMPAT_OBSERVE for its tests,
# which turns every hook off in whatever they start.
export AGENTCOMPAT_OBSERVE=1
. "$AGENTCOMPAT_HOOKS/settings.sh"

# A shim for a missing program would mislead `command -v`.
for agentcompat_shim in "$AGENTCOMPAT_HOOKS"/shims/*; do
    if command -v "${agentcompat_shim##*.}" >/dev/null; then PATH=$agentcompat_shim:$PATH; fi
done
for agentcompat_prelude in "$AGENTCOMPAT_HOOKS"/*/prelude.sh; do . "$agentcompat_prelude"; done
