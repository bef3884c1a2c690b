#!/bin/sh
# The real test runners that the judge is tested against.
. "$(dirname "$0")/../common.sh"

# from_pypi NAME PYTHON PACKAGE==VERSION...
from_pypi() {
    name=$1 python=$2
    shift 2
    micromamba create -q -y -p "$COMPONENTS/$name" --override-channels -c conda-forge "python=$python" pip
    "$COMPONENTS/$name/bin/python" -m pip install -q --root-user-action=ignore "$@"
}

conda_forge node nodejs=24.16.0
PATH=$COMPONENTS/node/bin:$PATH
from_npm js-runners jest@30.5.2 vitest@5.1.2 @vitest/coverage-v8@5.1.2 c8@10.1.3 mocha@12.0.3 ava@8.6.0 tape@5.12.0 \
    tap@21.8.0 turbo@2.11.19 nx@24.2.1 pnpm@10.33.0 yarn@1.22.22
conda_forge go go-nocgo=1.26.3
warm_go_cache() {
    cd "$COMPONENTS/go/go/src/errors"
    for options in "" -cover; do
        # shellcheck disable=SC2086
        GOCACHE=$COMPONENTS/go/cache "$COMPONENTS/go/bin/go" test -run NONE $options . >/dev/null
    done
}
(once go/cache 1 warm_go_cache)
conda_forge rust rust=1.95.0
debian gcc libc6-dev # rustc links with cc

oldest="3.8 pytest==4.6.11 pytest-xdist==1.34.0 pytest-cov==2.12.1"
newest="3.14 pytest==9.0.2 pytest-xdist==3.8.0 pytest-rerunfailures==16.1 pytest-cov==7.0.0"
# shellcheck disable=SC2086
once python-oldest "$oldest" from_pypi python-oldest $oldest
# shellcheck disable=SC2086
once python-newest "$newest" from_pypi python-newest $newest
