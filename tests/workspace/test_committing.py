"""The judged tree is a real commit, whatever the change does to files and folders."""

import pytest

from agentcompat.common.files import SYMLINK, File
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.committing import tree_id
from agentcompat.git.start import capture
from agentcompat.sandbox.choose import choose_sandbox
from agentcompat.workspace.prepared import prepare
from tests.support.repos import git, make_repo

FILES = {".gitignore": "*.csv\nmade\n", "a.txt": "a\n", "d/b.txt": "b\n"}
CHANGES = {
    "edited, added and deleted": {"a.txt": File(b"x\n"), "n/é w.txt": File(b""), "d/b.txt": None},
    "added though ignored": {"rates.csv": File(b"3\n")},
    "a file becomes a folder": {"a.txt/inner": File(b"x\n")},
    "a folder becomes a link": {"d": File(b"a.txt", SYMLINK)},
}


@pytest.mark.parametrize("name", CHANGES)
def test_git_sees_a_clean_tree_with_the_change_and_the_next_lease_does_not(name, tmp_path):
    start = capture(str(make_repo(tmp_path / "repo", FILES)))
    change = Change(start, CHANGES[name])
    tree = prepare(Task(name="t", repo=start.source), start, choose_sandbox("bubblewrap"))
    with tree.lease() as workspace:
        workspace.commit(change.files())
        git(workspace.root, "diff-index", "--quiet", "HEAD")
        assert git(workspace.root, "ls-files", "-z").split("\0")[:-1] == sorted(change.after.paths())
        assert git(workspace.root, "rev-parse", "HEAD^").strip() == start.commit
        assert git(workspace.root, "rev-parse", "HEAD^{tree}").strip() == tree_id(start.tree, change.files())
    with tree.lease() as workspace:
        assert git(workspace.root, "rev-parse", "HEAD").strip() == start.commit
        assert not git(workspace.root, "status", "--porcelain")


def test_undoing_setup_removes_what_it_added_and_keeps_the_commits_files(tmp_path):
    start = capture(str(make_repo(tmp_path / "repo", FILES)))
    task = Task(name="t", repo=start.source, setup=("touch made d/made ~/download; echo >> a.txt",))
    with prepare(task, start, choose_sandbox("bubblewrap")).lease() as workspace:
        workspace.undo_setup()
        left = {path.name for folder in (workspace.root, workspace.root / "d") for path in folder.iterdir()}
        assert left == {".git", ".gitignore", "a.txt", "d", "b.txt"}
        assert not (workspace.home / "download").exists()
