# For a `go` that is called by its path. Not GOFLAGS, which many Makefiles use for their own ends.
if [ -z "${GOENV-}" ] && [ ! -s "${XDG_CONFIG_HOME:-$HOME/.config}/go/env" ]; then
    printf 'GOFLAGS=%s\n' "$agentcompat_go_flags" >"$AGENTCOMPAT_HOOKS/go/env"
    export GOENV="$AGENTCOMPAT_HOOKS/go/env"
fi
