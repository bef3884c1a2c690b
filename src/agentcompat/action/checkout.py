"""The workflow's checkout, which holds the pull request merged into its base."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from agentcompat.action.inputs import Pull
from agentcompat.common.errors import ConfigError
from agentcompat.git.program import GitError, fields, git


@contextmanager
def at_base(pull: Pull) -> Iterator[None]:
    """Check out the base for a while, so that a pull request cannot be judged by its own `.venv` or tasks."""
    try:
        git("merge-base", pull.base.sha, pull.head.sha)
    except GitError:
        raise ConfigError(
            "the checkout lacks the pull request's history; give actions/checkout `fetch-depth: 0` and no `ref`"
        ) from None
    before = git("rev-parse", "HEAD").decode().strip()
    git("checkout", "--quiet", "--detach", pull.base.sha, env={"GIT_LFS_SKIP_SMUDGE": "1"})
    try:
        yield
    finally:
        git("checkout", "--quiet", "--detach", before)


def changed_globs(pull: Pull) -> list[str]:
    """A glob for each changed path, with `?` in place of special characters."""
    paths = fields(git("diff", "--name-only", "--no-renames", "-z", f"{pull.base.sha}...{pull.head.sha}"))
    return [re.sub(r"[][*{}\\!~:\s]", "?", path) for path in paths]
