#!/bin/sh
# A real browser, which Playwright drives in the tests of the HTML report.
. "$(dirname "$0")/../common.sh"

debian chromium fonts-inter fonts-dejavu-core
