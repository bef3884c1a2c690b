#!/bin/sh
# GitHub's published description of its API, which our requests are checked against.
. "$(dirname "$0")/../common.sh"

command -v npm >/dev/null || debian npm
from_npm github-schemas @octokit/openapi@24.0.0
