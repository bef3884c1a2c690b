"""Build a scenario's history with one `git fast-import`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from agentcompat.common.errors import ScenarioError
from agentcompat.config.scenario import Scenario
from agentcompat.git.program import create_git_dir, git, quoted

BRANCH = "refs/heads/main"
_IDENTITY = b"agenteval <agenteval@users.noreply.github.com>"


def build_history(scenario: Scenario, git_dir: Path) -> list[str]:
    """Make a new repository with no working tree at `git_dir`. Gives each commit's SHA, oldest first."""
    create_git_dir(git_dir, "sha1")
    options = ("-c", "core.compression=1", "fast-import", "--quiet", "--done")
    return git(*options, git_dir=git_dir, stdin=b"".join(_stream(scenario))).decode().split()


def build_checkout(scenario: Scenario, folder: Path) -> list[str]:
    """Make `folder` an ordinary repository at the last commit. A failure leaves it as it was."""
    check_unused(folder)
    folder, existed = folder.resolve(), folder.exists()
    finished = False
    try:
        shas = build_history(scenario, folder / ".git")
        git("init", "--quiet", "--template=", cwd=folder)  # adds the settings that suit this file system
        git("read-tree", "--reset", "-u", "HEAD", cwd=folder)
        finished = True
    finally:
        if not finished:
            shutil.rmtree(folder, ignore_errors=True)
            if existed:
                folder.mkdir(exist_ok=True)
    return shas


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ScenarioError(f"{folder} already exists and is not an empty folder; choose another")


def _stream(scenario: Scenario) -> Iterator[bytes]:
    for mark, commit in enumerate(scenario.commits, 1):
        signature = b"%s %d +0000" % (_IDENTITY, commit.author_date.timestamp())
        yield b"commit %s\nmark :%d\nauthor %s\ncommitter %s\n" % (
            BRANCH.encode(),
            mark,
            signature,
            signature,
        )
        yield _data(commit.message.encode())
        # Deletions first: one that came later would remove a folder that took its file's name.
        yield from (b"D %s\n" % quoted(edit.path) for edit in commit.files if edit.delete)
        for edit in commit.files:
            if file := edit.file:
                yield b"M %o inline %s\n" % (file.mode, quoted(edit.path))
                yield _data(file.content)
        yield b"\nget-mark :%d\n" % mark
    yield b"done\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
