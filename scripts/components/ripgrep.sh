#!/bin/sh
. "$(dirname "$0")/../common.sh"

conda_forge ripgrep ripgrep=15.2.0
