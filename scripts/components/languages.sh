#!/bin/sh
# The test runners of Ruby, PHP, C, Java and Bun.
. "$(dirname "$0")/../common.sh"

debian cmake make gcc libc6-dev ruby-rspec ruby-minitest rake bundler phpunit composer
# Maven runs offline, on the plugins that Debian packages.
debian maven default-jdk-headless junit4 junit5 libsurefire-java libmaven-compiler-plugin-java \
    libmaven-resources-plugin-java

command -v npm >/dev/null || debian npm
from_npm bun bun@1.5.0

# PHPUnit 10 replaced listeners with events. Debian 13 has such a release, which is only unpacked here.
unpack_phpunit() {
    mkdir -p "$folder/apt/lists/partial"
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$folder/apt/sources.list"
    set -- -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" -o Dir::State::Status=/dev/null
    apt-get "$@" update
    libraries=$(apt-cache "$@" depends --recurse --important phpunit |
        grep -E '^(phpunit|php-)' | grep -Ev '^php-(cli|common|xml|mbstring|json)$')
    # shellcheck disable=SC2086
    (cd "$folder/apt" && apt-get "$@" download $libraries 2>/dev/null)
    for package in "$folder"/apt/*.deb; do dpkg-deb -x "$package" "$folder"; done
    rm -rf "$folder/apt"
    grep -rl "'/usr/share/php/" "$folder/usr" | xargs sed -i "s|'/usr/share/php/|'$folder/usr/share/php/|"
}
once phpunit-11 trixie-relocated unpack_phpunit
