"""Prepared trees for tests, and ways to compare them."""

import os
import stat
import tempfile
from pathlib import Path

from agentcompat.config.task import Task
from agentcompat.git.start import capture
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from tests.support.repos import git


def prepared(repo, *, sandbox="bubblewrap", ref=None, share_setup=None, **task):
    task = Task(name="task", repo=str(repo), **task)
    return prepare(task, capture(str(repo), ref), choose_sandbox(sandbox), share_setup=share_setup)


def shell(workspace, line):
    """The output of a line that must succeed."""
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        finished = workspace.run(line, stdout=stdout, stderr=stderr, timeout=120)
        assert finished.exit_code == 0, stderr.read_text()
        return os.fsdecode(stdout.read_bytes()).strip()


def everything(folder):
    """The mode, time and content of all that is in a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            status = path.lstat()
            content = (
                path.read_bytes() if stat.S_ISREG(status.st_mode) else path.is_symlink() and path.readlink()
            )
            found[str(path.relative_to(folder))] = (status.st_mode, status.st_mtime_ns, content)
    return found


def as_git_sees(folder):
    return {
        path: (stat.S_IFMT(mode), stat.S_ISREG(mode) and mode & 0o100, content)
        for path, (mode, _, content) in everything(folder).items()
        if ".git" not in path.split("/") and (stat.S_ISREG(mode) or stat.S_ISLNK(mode))
    }


def replayed(repo, patch):
    """A new clone, after a plain `git apply`."""
    clone = Path(tempfile.mkdtemp(dir=repo.parent), "clone")
    git(repo.parent, "clone", "-q", "--template=", str(repo), str(clone))
    if patch:
        (clone.parent / "patch").write_bytes(patch)
        git(clone, "apply", "../patch")
    return clone
