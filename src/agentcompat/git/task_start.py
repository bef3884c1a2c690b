"""Where a task starts: at its commit, or at a new one that its `start_patch` makes of that."""

from dataclasses import replace

from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.files import Files, write_atomically
from agentcompat.config.task import Task
from agentcompat.git.patches import apply_patch, file_commands
from agentcompat.git.program import git, quoted, scratch_repository
from agentcompat.git.start import Start, capture


def start_of(task: Task, base: Start | None = None) -> Start:
    """`base` is the task's `commit`, where that has been captured already."""
    base = base or capture(task.repo, task.commit)
    if task.start_patch is None:
        return base
    try:
        return without_history(base, apply_patch(base.tree, task.start_patch))
    except PatchError as error:
        raise ConfigError(
            f"task {task.name!r}: `start_patch` cannot be used at commit {base.commit[:10]}; "
            f"set `commit` to the one that it was made for. {error}"
        ) from None


def without_history(base: Start, files: Files) -> Start:
    """A commit with these files changed and no parent, so that nothing leads back to what they held.

    It is kept in the cache, and has the same name on every machine.
    """
    repository = replace(base.repository, additions=base.repository.cache())
    write_atomically(repository.objects / "info/alternates", bytes(repository.common_dir / "objects") + b"\n")
    (repository.objects / "pack").mkdir(exist_ok=True)
    tree, date = base.repository.git("log", "-1", "--format=%T %ct", base.commit, "--").split()
    stream = [
        b"commit refs/heads/main\ncommitter agentcompat <start@agentcompat.invalid> %s +0000\n" % date,
        b'data 6\nStart\nM 040000 %s ""\n' % tree,
        *(b"D %s\n" % quoted(path) for path, file in files.items() if file is None),
        *file_commands(files),
    ]
    with scratch_repository(repository.object_format) as folder:
        git("fast-import", "--quiet", cwd=folder, stdin=b"".join(stream), env=repository.variables)
        commit = (folder / ".git/refs/heads/main").read_text().strip()
    return Start(commit, base.source, repository)
