#!/bin/sh
# Installs the peers that the benchmarks run side by side, each in an environment of its own.
. "$(dirname "$0")/../scripts/common.sh"
COMPONENTS=${AGENTCOMPAT_PEERS:-/var/tmp/agentcompat-peers}

install_peer() {
    "$CHECKOUT/.venv/bin/uv" venv -q -p "$COMPONENTS/python/bin/python" "$COMPONENTS/$1"
    "$CHECKOUT/.venv/bin/uv" pip install -q --compile-bytecode -p "$COMPONENTS/$1" "$2"
}

conda_forge python python=3.13
once repobench 0.8.1 install_peer repobench repobench==0.8.1
once harbor 0.26.0 install_peer harbor harbor==0.26.0
once inspect latest install_peer inspect inspect-ai
