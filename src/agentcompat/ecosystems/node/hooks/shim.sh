case ${NODE_OPTIONS-} in
*"$agentcompat_added_NODE_OPTIONS"*) ;;
*) export NODE_OPTIONS="$agentcompat_added_NODE_OPTIONS${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
