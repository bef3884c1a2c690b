#!/bin/sh
# Install outside the checkout, from a wheel and from a git URL, with no pins, as an ordinary user. Then use it.
. "$(dirname "$0")/common.sh"
MOST_MEGABYTES=60

debian python3 python3-venv
sh "$CHECKOUT/scripts/components/agents.sh"
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
mkdir "$place/home"
git clone -q "$CHECKOUT" "$place/clone"
cp -L "$CHECKOUT/.venv/bin/uv" "$place/uv"
"$place/uv" build -q --wheel -o "$place/dist" "$place/clone"

give_to_ordinary_user "$place"
stranger() {
    as_ordinary_user env -u XDG_CACHE_HOME -u VIRTUAL_ENV -u AGENTCOMPAT_CACHE_DIR -u PYTHONDONTWRITEBYTECODE \
        HOME="$place/home" TMPDIR="$place/home" PATH=/usr/bin:/bin "$@"
}
cd "$place/home"

stranger python3 -m venv --without-pip from-wheel
stranger python3 -m venv installer
stranger installer/bin/pip --python from-wheel/bin/python install -q "$place"/dist/*.whl
megabytes=$(du -s --apparent-size --block-size=1000000 from-wheel | cut -f1)
echo "The core install takes $megabytes MB."
[ "$megabytes" -lt "$MOST_MEGABYTES" ]

stranger "$place/uv" tool install -q -p /usr/bin/python3 "agentcompat[all] @ git+file://$place/clone"

for programs in from-wheel/bin .local/bin; do
    stranger "$place/clone/scripts/loopback-only" "$PWD/$programs/agentcompat" demo >demo.txt
    grep 'Only scripted-good did acceptable work' demo.txt
    stranger "$programs/agenteval" seed builtin:failing-import --dry-run >/dev/null
    stranger PYTHONPATH="$place/clone" "$place/clone/scripts/loopback-only" \
        python3 -m tests.support.first_verdict "$PWD/$programs/agentcompat" "$COMPONENTS/codex/node_modules/.bin/codex"
done
