import shutil
import socket

import pytest

from agentcompat.common.errors import ConfigError
from agentcompat.common.files import cache_folder
from agentcompat.config.references import resolve_repo
from agentcompat.config.starter import starter_files
from agentcompat.git.start import capture, merge_base
from tests.support.repos import commit, git, make_repo, write


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"d/a": "1"})


def test_any_folder_of_a_repository(repo, tmp_path):
    git(repo, "worktree", "add", "-q", "../linked")
    git(tmp_path, "clone", "-q", "--bare", "repo", "bare")
    for folder, checkout in {"repo/d": repo, "linked": tmp_path / "linked", "bare": None}.items():
        start = capture(str(tmp_path / folder), None)
        assert (start.commit, start.checkout, start.notices) == (git(repo, "rev-parse", "HEAD"), checkout, ())
        assert list(start.tree.paths()) == ["d/a"]


def test_uncommitted_changes_get_a_notice(repo):
    write(repo, {"d/a": "2", ".agentcompat/x": ""})
    [notice] = capture(str(repo), None).notices
    assert "1 path" in notice
    assert "d/a" in notice


def test_a_scenario_file():
    start = capture(str(starter_files()["stale-cache"]), None)
    assert start.checkout is None
    assert start.tree.paths()


def test_a_url_is_mirrored_mended_and_usable_offline(repo):
    first = capture(repo.as_uri(), None).commit
    second = commit(repo, {"d/a": "2"})
    assert capture(repo.as_uri(), None).commit == second
    git(
        repo,
        "update-ref",
        "refs/pull/1/head",
        git(repo, "commit-tree", "-m", "Pull", "-p", first, "HEAD^{tree}"),
    )
    assert merge_base(repo.as_uri(), "main", "refs/pull/1/head") == first
    for pack in cache_folder().glob("mirrors/*/*/objects/pack/*"):
        pack.unlink()
    assert capture(repo.as_uri(), first).commit == first
    shutil.rmtree(repo)
    assert capture(repo.as_uri(), second).tree.get("d/a").content == b"2"


def test_credentials_are_not_shown():
    with socket.socket() as closed, pytest.raises(ConfigError, match="cannot fetch") as raised:
        closed.bind(("127.0.0.1", 0))
        capture(f"http://user:dummy-token@127.0.0.1:{closed.getsockname()[1]}/repo.git", None)
    assert "dummy-token" not in str(raised.value)


@pytest.mark.parametrize(
    ("folder", "ref", "message"),
    [
        ("gone", None, "does not exist"),
        (".", None, "not in a git repository"),
        ("empty", None, "no commit yet"),
        ("repo", "--all", "no commit, branch or tag"),
    ],
)
def test_what_cannot_be_captured(repo, tmp_path, folder, ref, message):
    git(tmp_path, "init", "-q", "empty")
    with pytest.raises(ConfigError, match=message):
        capture(str(tmp_path / folder), ref)


@pytest.mark.parametrize(
    ("repo", "is_address"),
    [("work:team/shop", True), ("git@host.example:shop", True), ("./a:b", False), ("C:\\shop", False)],
)
def test_a_colon_before_any_slash_makes_a_git_address(tmp_path, repo, is_address):
    assert (resolve_repo(tmp_path, repo) == repo) is is_address
