#!/bin/sh
# The checker of GitHub workflows, and the shell checker that it calls.
. "$(dirname "$0")/../common.sh"

conda_forge actionlint actionlint=1.7.12 shellcheck=0.10.0
