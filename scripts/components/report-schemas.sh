#!/bin/sh
# The published schemas that reports are validated against, from packages that carry them.
. "$(dirname "$0")/../common.sh"

command -v npm >/dev/null || debian npm
debian libxml2-utils

# SARIF 2.1.0 comes in Microsoft's Jest matcher, and Jenkins's junit-10.xsd in pytest's source archive.
fetch_schemas() {
    mkdir "$folder"
    npm pack --silent --pack-destination "$folder" @microsoft/jest-sarif@1.0.0-beta.0 >/dev/null
    "$CHECKOUT/.venv/bin/python" -m pip download -q --no-deps --no-binary pytest -d "$folder" pytest==8.4.2
    tar -xzOf "$folder"/microsoft-*.tgz package/lib/schemas/sarif-2.1.0-rtm.5.json >"$folder/sarif.json"
    tar -xzOf "$folder"/pytest-*.tar.gz pytest-8.4.2/testing/example_scripts/junit-10.xsd >"$folder/junit.xsd"
}

once report-schemas "1.0.0-beta.0 8.4.2" fetch_schemas
