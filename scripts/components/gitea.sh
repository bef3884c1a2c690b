#!/bin/sh
# A real forge, for the tests of seeding and webhooks.
. "$(dirname "$0")/../common.sh"

conda_forge gitea gitea=1.25.5
