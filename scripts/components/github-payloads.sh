#!/bin/sh
# GitHub's published examples of webhook payloads.
. "$(dirname "$0")/../common.sh"

command -v npm >/dev/null || debian npm
from_npm github-payloads @octokit/webhooks-examples@7.6.1
