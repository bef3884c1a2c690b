export NODE_OPTIONS="$agentcompat_added_NODE_OPTIONS${NODE_OPTIONS:+ $NODE_OPTIONS}"
# pnpm 12 is not a Node program, so monorepos.cjs cannot reach it.
export pnpm_config_bail=false
