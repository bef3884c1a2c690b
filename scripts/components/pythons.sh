#!/bin/sh
# The oldest and the newest Python that the project supports.
. "$(dirname "$0")/../common.sh"

conda_forge python-3.11 python=3.11
conda_forge python-3.13 python=3.13
