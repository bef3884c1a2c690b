#!/bin/sh
# Harbor, whose own validators judge what `export` writes. It needs Python 3.12 or later.
. "$(dirname "$0")/../common.sh"

PINS=harbor==0.26.0

install_harbor() {
    micromamba create -q -y -p "$COMPONENTS/harbor" --override-channels -c conda-forge python=3.13
    "$CHECKOUT/.venv/bin/uv" pip install -q -p "$COMPONENTS/harbor/bin/python" "$PINS"
}

once harbor "$PINS" install_harbor
