#!/bin/sh
# The version manager whose shims the sandbox must keep working.
. "$(dirname "$0")/../common.sh"

conda_forge mise mise=2026.4.3
