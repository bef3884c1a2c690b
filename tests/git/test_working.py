from pathlib import Path

import pytest

from agentcompat.common.files import File
from agentcompat.git.change import change_from_working_tree
from agentcompat.git.start import capture
from tests.support.repos import commit, git, make_repo, write
from tests.support.workspaces import everything


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a": "1\n", "b": "2\n", "d/c": "3\n", ".gitignore": "*.log\n"})


def changed(repo, ref=None):
    return change_from_working_tree(capture(str(repo), ref))


def test_all_kinds_of_work_count_and_nothing_is_written(repo):
    commit(repo, {"committed": ""})
    write(repo, {"staged": "", "forced.log": ""})
    git(repo, "add", "-f", "staged", "forced.log")
    git(repo, "update-index", "--split-index")
    write(repo, {"a": "2\n", "b": "2\n", "d/c": None, "new/:file": "", "new/x.log": "", "env/pyvenv.cfg": ""})
    before = everything(repo)
    assert changed(repo, "HEAD~").paths == ("a", "committed", "d/c", "forced.log", "new/:file", "staged")
    assert everything(repo) == before


def test_nothing_hides_a_change_and_no_filter_runs(repo):
    git(repo, "update-index", "--assume-unchanged", "a")
    git(repo, "update-index", "--skip-worktree", "b")
    for setting in ("filter.x.clean", "core.fsmonitor"):
        git(repo, "config", setting, f"touch {repo}/ran")
    write(repo, {"a": "2\n", "b": "3\n", "x": "", ".git/info/attributes": "* filter=x\n"})
    assert changed(repo).paths == ("a", "b", "x")
    assert not (repo / "ran").exists()


@pytest.mark.parametrize("rules", [".git/info/exclude", ".gitignore", "new/.gitignore"])
def test_a_file_that_git_ignores_by_an_uncommitted_rule_is_left_out_unless_it_is_staged(repo, rules):
    write(repo, {rules: "*.env\n", "new/secret.env": "", "new/staged.env": "", "new/plain": ""})
    assert set(changed(repo).paths) - {rules} == {"new/plain"}
    git(repo, "add", "--force", "new/staged.env")
    assert set(changed(repo).paths) - {rules} == {"new/plain", "new/staged.env"}


def test_the_users_own_habits_are_no_change(repo):
    write(Path.home(), {".gitconfig": "[core]\nautocrlf = true\n", ".config/git/ignore": ".idea/\n"})
    git(repo, "config", "core.fileMode", "false")
    write(repo, {"a": "1\r\n", "b": "2\r\nmore\r\n", ".idea/x": ""})
    (repo / "d/c").chmod(0o755)
    assert changed(repo).files() == {"b": File(b"2\nmore\n")}


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_deletes_nothing(repo, index):
    git(repo, "sparse-checkout", "set", index, "other")
    write(repo, {"a": "2\n"})
    assert changed(repo).paths == ("a",)
