[ -z "${agentcompat_added_RUBYLIB-}" ] || export RUBYLIB="$agentcompat_added_RUBYLIB${RUBYLIB:+:$RUBYLIB}"
export RUBYOPT="$agentcompat_added_RUBYOPT${RUBYOPT:+ $RUBYOPT}"
