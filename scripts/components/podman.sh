#!/bin/sh
# Podman, and the root file system of a small Debian image. Tests import it into a store of their own.
. "$(dirname "$0")/../common.sh"

debian patch podman runc debootstrap python3

build_root() {
    folder=$COMPONENTS/podman
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    mkdir -p "$folder"
    as_root debootstrap --variant=minbase bookworm "$folder/root" "$mirror" >/dev/null
    as_root tar -C "$folder/root" -cf - --exclude='./var/cache/apt/*' --exclude='./var/lib/apt/lists/*' \
        --exclude='./usr/share/doc' --exclude='./usr/share/locale' . >"$folder/debian.tar"
    as_root rm -rf --one-file-system "$folder/root"
}

once podman bookworm-minbase build_root

# Docker's client, which the tests point at Podman's service.
conda_forge docker docker-cli=29.5.2
