import errno
import gc
import mmap
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agentcompat.common.cache import entries
from agentcompat.common.errors import InfraError
from agentcompat.common.files import File, cache_folder
from agentcompat.common.machine import uptime
from agentcompat.workspace import pool
from tests.support.components import CHECKOUT
from tests.support.repos import commit, make_repo, write
from tests.support.workspaces import as_git_sees, everything, prepared, shell


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a": "1", "d/b": "2"})


def test_threads_never_share_a_workspace(repo):
    tree = prepared(repo)

    def work(number):
        with tree.lease() as workspace:
            workspace.put({str(number): File(b"")})
            return workspace.collect().paths

    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(work, range(48))) == [(str(number),) for number in range(48)]


def test_home_and_scratch_are_wiped_when_the_lease_ends(repo):
    with prepared(repo, setup=("echo 1 > ~/kept",)).lease() as workspace:
        shell(workspace, f"echo key > ~/kept; echo key > {workspace.scratch}/x; echo key > a")
        workspace.collect()
        write(workspace.home, {"login": "key"})
    assert not any(content in (b"key", b"key\n") for _, _, content in everything(cache_folder()).values())


def test_what_a_killed_process_left_is_not_trusted(repo):
    tree = prepared(repo)
    with tree.lease() as workspace:
        new = everything(workspace.root)
        shell(workspace, "true")
    script = f"""
import os
from tests.support.workspaces import prepared
with prepared({str(repo)!r}).lease() as workspace:
    (workspace.root / "d/b").write_text("3")
    print(workspace.root, flush=True)
    os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True)
    with tree.lease() as workspace:
        assert workspace.root == Path(killed.stdout.strip())
        assert everything(workspace.root) == new


def test_a_folder_left_by_a_killed_process_does_not_reach_another_commit(repo, monkeypatch):
    monkeypatch.setattr("agentcompat.workspace.pool._SPARE_SLOTS", 1)
    first = prepared(repo)
    commit(repo, {"new/kept": ""})
    second = prepared(repo)
    with monkeypatch.context() as killed:
        killed.setattr("agentcompat.workspace.workspace.Workspace.restore", lambda _: None)
        with first.lease() as workspace:
            shell(workspace, "mkdir new; touch new/stray")
    with second.lease() as workspace:
        assert shell(workspace, "ls new") == "kept"


def test_many_commits_take_turns_in_a_few_directories(repo):
    trees = []
    for number in range(7):
        commit(
            repo,
            {"a": str(number), f"only{number}/x": "", **({f"only{number - 1}/x": None} if number else {})},
        )
        trees.append((prepared(repo), as_git_sees(repo)))
    for tree, expected in trees + trees:
        with tree.lease() as workspace:
            assert as_git_sees(workspace.root) == expected
            assert shell(workspace, "git status --porcelain; git rev-parse HEAD") == tree.start.commit
    assert len(list(cache_folder().glob("workspaces/*/slots/*"))) == 4


@pytest.mark.parametrize(
    "part", ["content/*", "snapshots/*", "plans/*", "slots/*/state", "slots/*/stamp", "**/*"]
)
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_text("damaged")], ids=["lost", "garbled"]
)
def test_a_damaged_cache_mends_itself(repo, part, damage):
    prepared(repo)
    gc.collect()
    for path in [
        *cache_folder().glob("workspaces/*/slots/*/tree/a"),
        *cache_folder().glob(f"workspaces/*/{part}"),
    ]:
        if path.is_file():
            path.chmod(0o644)
            damage(path)
    with prepared(repo).lease() as workspace:
        assert as_git_sees(workspace.root) == as_git_sees(repo)
        assert shell(workspace, "git fsck; git status --porcelain") == ""


def test_a_full_disk_is_an_infrastructure_error_that_passes(repo, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(shutil, "copyfile", full)
        with pytest.raises(InfraError, match=r"No space left.*agentcompat clean"):
            prepared(repo)
    with prepared(repo).lease() as workspace:
        assert as_git_sees(workspace.root) == as_git_sees(repo)


def test_the_oldest_idle_entries_go_when_the_cache_is_full(tmp_path, monkeypatch):
    held, idle = (prepared(make_repo(tmp_path / name, {"a": name})) for name in ("held", "idle"))
    del idle
    gc.collect()
    monkeypatch.setenv("AGENTCOMPAT_CACHE_GIB", "0.00001")
    newest = prepared(make_repo(tmp_path / "newest", {"a": "1"}))
    assert set(entries()) == {held.cache, newest.cache}


def test_clean_frees_all_but_what_is_in_use(repo, tmp_path, cli):
    write(cache_folder(), {"somebody's/file": "1"})
    prepared(make_repo(tmp_path / "idle", {"a": "1"}))
    tree = prepared(repo)
    assert "Would free" in cli("clean", "--dry-run").out
    assert len(entries()) == 2
    with tree.lease() as workspace:
        assert "Kept" in cli("clean").out
        assert shell(workspace, "cat a") == "1"
    assert entries() == [tree.cache]
    del tree, workspace
    assert cli("clean").status == 0
    assert entries() == []
    assert (cache_folder() / "somebody's/file").exists()


def test_a_folders_attributes_do_not_outlive_the_lease(repo):
    tree = prepared(repo)
    with tree.lease() as workspace:
        before = shell(workspace, "lsattr -d . d")
        shell(workspace, "chattr +d . d")
        for folder in (workspace.root, workspace.root / "d", workspace.home):
            os.setxattr(folder, "user.note", b"x")
    with tree.lease() as later:
        assert later.root == workspace.root and shell(later, "lsattr -d . d") == before
        assert not any(
            "user.note" in os.listxattr(each) for each in (later.root, later.root / "d", later.home)
        )


def test_a_write_through_mmap_is_found_on_tmpfs(repo, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", cache)
        tree = prepared(repo)
        with tree.lease() as workspace:
            with (workspace.root / "d/b").open("r+b") as file, mmap.mmap(file.fileno(), 0) as page:
                page[0] += 1
            assert workspace.collect().files() == {"d/b": File(b"3")}
        with tree.lease() as workspace:
            assert (workspace.root / "d/b").read_text() == "2"


def test_file_times_are_not_trusted_after_a_reboot_or_a_change_of_the_clock(repo, monkeypatch):
    with prepared(repo).lease() as workspace:
        (workspace.root / "d/b").write_text("")
        # As after either, the change now looks older than the stamp.
        workspace._slot._touch()
        assert workspace.collect().paths == ()
        monkeypatch.setattr(pool, "uptime", lambda: uptime() - 60)
        assert workspace.collect().paths == ("d/b",)
    with prepared(repo).lease() as workspace:
        assert (workspace.root / "d/b").read_text() == "2"
