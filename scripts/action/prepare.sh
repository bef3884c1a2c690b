#!/bin/sh
# The Action's first step: all that must happen before agentcompat is there to do it.
. "$(dirname "$0")/../common.sh"

own=$RUNNER_TEMP/agentcompat
# setup-python leaves the job's environment alone, and on a self-hosted runner its Python needs this to start.
LD_LIBRARY_PATH=$(dirname "$(dirname "$PYTHON")")/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export LD_LIBRARY_PATH

if [ "$(uname)" = Linux ] && [ "$SANDBOX" != container ] && [ "$SANDBOX" != none ]; then
    command -v bwrap >/dev/null || debian bubblewrap
    # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs. Only a throwaway machine is changed.
    restriction=kernel.apparmor_restrict_unprivileged_userns
    if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n $restriction 2>/dev/null)" = 1 ]; then
        as_root sysctl -q -w $restriction=0
    fi
fi

if [ ! -x "$own/venv/bin/agentcompat" ]; then
    "$PYTHON" -I -m venv "$own/venv"
    "$own/venv/bin/python" -I -m pip install -q --no-compile --disable-pip-version-check \
        -c "$GITHUB_ACTION_PATH/requirements-dev.txt" "${GITHUB_ACTION_PATH}[acp]"
fi

digest() {
    printf '%s\n' "$@" | git hash-object --stdin
}

# A runner image is part of the key, since a new one makes agentcompat run setup again.
cat >>"$GITHUB_OUTPUT" <<END
reports=$(mktemp -d "$own/reports-XXXXXX")
libraries=$LD_LIBRARY_PATH
cache=$own/cache
cache-key=agentcompat-setup-$(digest "$(uname -sm)" "${ImageVersion:-}" "$COMMAND" "$CONTRACT" "$TASK" "$SANDBOX" "$START")
store=$(cd -- "$(dirname -- "$CONTRACT")" && pwd)/.agentcompat
history-prefix=agentcompat-runs-$(digest "$CONTRACT" "$TASK")-
END
