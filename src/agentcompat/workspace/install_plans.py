"""Turn a task's `install` entries into plans for one commit."""

import datetime
import logging
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from agentcompat.common.digest import digest
from agentcompat.common.files import File, Files
from agentcompat.common.text import log_safe
from agentcompat.config.task import Task
from agentcompat.ecosystems.install_plan import InstallPlan, InstallRequest, activation, plan_install
from agentcompat.ecosystems.project import Folder
from agentcompat.git.start import Start
from agentcompat.git.tree import Tree

_STILL_TODAYS = datetime.timedelta(days=30)


def plans_for(
    task: Task, start: Start, variables: Mapping[str, str], *, on_host: bool, tree: Tree | None = None
) -> tuple[InstallPlan, ...]:
    """The install plans for the start commit, or for the patched `tree`.

    A project that the commit lacks is left out.
    """
    if not task.install:
        return ()
    tree, date = tree or start.tree, date_of_packages(start)
    requests = (
        InstallRequest(
            folder=Folder(tree, install.folder),
            install=install,
            date=install.date or date,
            on_host=on_host,
            variables={**task.verification.env, **variables},
        )
        for install in task.install
    )
    return tuple(filter(None, map(plan_install, requests)))


def date_of_packages(start: Start) -> datetime.date | None:
    """The end of an old commit's month, so that the commits of one month can share an install."""
    header = start.repository.git("cat-file", "commit", start.commit).partition(b"\n\n")[0]
    committer = next(line for line in header.split(b"\n") if line.startswith(b"committer "))
    seconds = min(int(committer.split()[-2]), 2**32)
    day = datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()
    date = (day.replace(day=1) + datetime.timedelta(days=32)).replace(day=1)
    return date if date + _STILL_TODAYS < datetime.date.today() else None


def as_shell_lines(plans: Sequence[InstallPlan]) -> list[str]:
    """The plans as shell lines to run at the repository's root, for exported tasks."""
    lines = []
    for plan in plans:
        # `$PWD` and `$HOME` are left for the shell to expand.
        path, env = activation([plan], "\0$PWD\0", "\0$HOME\0")
        values = {**env, "PATH": ":".join([*path, "\0$PATH\0"])}
        exports = " ".join(f"{name}={_quoted_between_variables(value)}" for name, value in values.items())
        opening = f"export {exports} && cd {shlex.quote(f'./{plan.install.folder}')}"
        for step in (*plan.dependencies, *plan.project):
            lines.append(f"{opening} && {{ {' || '.join(f'({method.line})' for method in step)}; }}")
    return lines


def _quoted_between_variables(value: str) -> str:
    parts = enumerate(value.split("\0"))
    return "".join(f'"{part}"' if number % 2 else shlex.quote(part) for number, part in parts if part)


def announce(caveats: Iterable[str]) -> None:
    for caveat in caveats:
        _announce(caveat)


@cache
def _announce(caveat: str) -> None:
    """Cached, so that a note is shown once however many tasks it holds for."""
    logging.getLogger("agentcompat").warning("Note: %s", log_safe(caveat))


def dependencies_digest(plans: Sequence[InstallPlan], tree: Tree) -> str:
    """A cache key that is equal for all trees which can share their installed dependencies."""

    def inputs(plan: InstallPlan) -> Files:
        files = tree.files(plan.inputs).items()
        return {path: file and File(plan.bearing(file.content), file.mode) for path, file in files}

    return digest(
        [(each.install.folder, each.dependencies, each.toolchain, each.env, inputs(each)) for each in plans]
    )
