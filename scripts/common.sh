# Sourced by the install scripts, each of which does nothing when its component is already there.
set -eu

# Outside any home folder, because some components run as an unprivileged user.
COMPONENTS=${AGENTCOMPAT_COMPONENTS:-/var/tmp/agentcompat-components}
CHECKOUT=$(git -C "$(dirname "$0")" rev-parse --show-toplevel 2>/dev/null || pwd)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Root becomes nobody. Anyone else stays who they are.
as_ordinary_user() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid nobody --regid nogroup --clear-groups "$@"; else "$@"; fi
}

give_to_ordinary_user() {
    [ "$(id -u)" != 0 ] || chown -R nobody:nogroup "$1"
}

# debian PACKAGE...
debian() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    as_root apt-get -o DPkg::Lock::Timeout=600 update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends $missing >/dev/null
}

# once NAME PINS COMMAND...: run the command unless $COMPONENTS/NAME was installed with these pins.
once() {
    folder=$COMPONENTS/$1 pins=$2
    shift 2
    [ "$(cat "$folder/.pins" 2>/dev/null)" != "$pins" ] || return 0
    rm -rf "$folder"
    mkdir -p "$COMPONENTS"
    "$@"
    printf '%s' "$pins" >"$folder/.pins"
}

# conda_forge NAME PACKAGE=VERSION...
conda_forge() {
    name=$1
    shift
    once "$name" "$*" micromamba create -q -y -p "$COMPONENTS/$name" --override-channels -c conda-forge "$@"
}

# from_npm NAME PACKAGE@VERSION...
from_npm() {
    name=$1
    shift
    once "$name" "$*" npm install --silent --no-audit --no-fund --prefix "$COMPONENTS/$name" "$@"
}
