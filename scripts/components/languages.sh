#!/bin/sh
# The test runners of Ruby, PHP, C, Java and Bun.
. "$(dirname "$0")/../common.sh"

debian cmake make gcc libc6-dev ruby-rspec ruby-minitest rake bundler phpunit composer
# Maven runs offline, on the plugins that Debian packages.
debian maven default-jdk-headless junit4 junit5 libsurefire-java libmaven-compiler-plugin-java \
    libmaven-resources-plugin-java

command -v npm >/dev/null || debian npm
from_npm bun bun@1.5.0
