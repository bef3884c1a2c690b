#!/bin/sh
# A PostgreSQL server, for the tests of services.
. "$(dirname "$0")/../common.sh"

conda_forge postgres postgresql=17
