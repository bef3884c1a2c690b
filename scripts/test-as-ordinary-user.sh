#!/bin/sh
# test-as-ordinary-user.sh PYTHON [PYTEST_ARGUMENT...]: `make test test-slow` without root, which hides
# permission errors. They run in a copy of the checkout, since that user may be unable to read or write this one.
. "$(dirname "$0")/common.sh"

python=$1
shift
place=$(mktemp -d)
trap 'chmod -R u+rwX "$place"; rm -rf "$place"' EXIT
mkdir "$place/checkout" "$place/home"
cd "$CHECKOUT"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$place/checkout"
give_to_ordinary_user "$place"

cd "$place/checkout"
make .venv/.installed PYTHON="$python"
as_ordinary_user env -u PYTHONDONTWRITEBYTECODE -u XDG_CACHE_HOME HOME="$place/home" COVERAGE_CORE=sysmon \
    make test test-slow OPTIONS="--basetemp $place/tmp $*"
