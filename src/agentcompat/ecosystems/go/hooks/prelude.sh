# Reach a `go` that is called by its path. Use GOENV, since many Makefiles overwrite GOFLAGS.
if [ -z "${GOENV-}" ] && [ ! -s "${XDG_CONFIG_HOME:-$HOME/.config}/go/env" ]; then
    printf 'GOFLAGS=%s\n' "$agentcompat_go_flags" >"$AGENTCOMPAT_HOOKS/go/env"
    export GOENV="$AGENTCOMPAT_HOOKS/go/env"
fi
