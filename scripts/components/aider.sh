#!/bin/sh
# Aider, for examples/run-aider.py. It needs Python below 3.13, so it gets Debian's.
. "$(dirname "$0")/../common.sh"

PINS=aider-chat==0.86.2

install_aider() {
    "$CHECKOUT/.venv/bin/uv" venv -q --no-project -p /usr/bin/python3 "$COMPONENTS/aider"
    "$CHECKOUT/.venv/bin/uv" pip install -q --compile-bytecode -p "$COMPONENTS/aider" "$PINS"
}

debian python3
once aider "$PINS" install_aider
