#!/bin/sh
# install.sh PYTHON VENV: the system packages, and an environment with the pinned tools and this checkout.
. "$(dirname "$0")/common.sh"

if command -v dpkg-query >/dev/null; then
    debian git git-lfs bubblewrap ca-certificates iproute2 ripgrep
    "$1" -c 'import ensurepip' 2>/dev/null || debian python3 python3-venv
fi
[ -x "$2/bin/python" ] || "$1" -m venv "$2"
[ -x "$2/bin/uv" ] || "$2/bin/python" -m pip install -q "$(grep '^uv==' requirements-dev.txt)"
"$2/bin/uv" pip install -q --compile-bytecode -p "$2" -r requirements-dev.txt -e .
