import shutil

import pytest

from agentcompat.common.files import File, cache_folder
from agentcompat.git.change import change_from_commit, change_from_patch, change_from_working_tree
from agentcompat.git.rewriting import other_shas
from agentcompat.workspace import history
from tests.support.repos import commit, git, make_repo, write
from tests.support.workspaces import everything, prepared, replayed, shell

TEST = "def test_hidden():\n    assert answer() == 'SECRET'\n"
HELPER = "def helper():\n    return 'shared with the visible tests'\n"
OBJECTS = "git cat-file --batch-all-objects --batch | tr -d '\\0'"


@pytest.fixture(params=[512, 2], ids=["one-pack", "shared-pack"])
def stretch(request, monkeypatch):
    monkeypatch.setattr(history, "STRETCH", request.param)


def test_it_holds_the_past_and_nothing_later(tmp_path, stretch):
    repo = make_repo(tmp_path / "repo", {"a": "0"})
    git(repo, "tag", "-am", "Inner", "inner")
    git(repo, "tag", "-am", "One", "v1", "inner")
    git(repo, "tag", "-d", "inner")
    start = [commit(repo, {"a": str(number)}) for number in (1, 2, 3)][-1]
    commit(repo, {"a": "FUTURE"}, "FUTURE")
    git(repo, "tag", "-am", "FUTURE", "v2")
    git(repo, "tag", "blob", "HEAD:a")
    git(repo, "gc", "-q")
    before = everything(repo)
    with prepared(repo, ref=start).lease() as workspace:
        assert shell(workspace, "git describe").startswith("v1-3-g")
        assert (
            shell(workspace, "git rev-parse HEAD; git branch --show-current; git remote; git reflog") == start
        )
        assert (
            shell(workspace, "git fsck --unreachable; git for-each-ref --format='%(refname)'")
            == "refs/tags/v1"
        )
        assert "FUTURE" not in shell(workspace, OBJECTS)
        assert shell(workspace, "cat .git/agentcompat-workspace") == start
    assert everything(repo) == before


def test_commits_of_one_stretch_share_a_pack_which_is_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "STRETCH", 3)
    repo = make_repo(tmp_path / "repo", {"a": "0"})
    commits = [commit(repo, {"a": str(number)}) for number in range(1, 6)]
    for ref in reversed(commits[2:]):
        prepared(repo, ref=ref)
    [pack] = cache_folder().glob("workspaces/*/histories/*/pack/*.pack")
    pack.unlink()
    with prepared(repo).lease() as workspace:
        assert shell(workspace, "git fsck; git rev-list --count HEAD") == "6"


def test_answers_are_in_neither_files_nor_objects(tmp_path, stretch):
    visible = {"app.py": "1\n", "tests/__init__.py": "", "tests/helper.py": HELPER}
    repo = make_repo(tmp_path / "repo", visible)
    first = git(repo, "rev-parse", "HEAD")
    commit(repo, {"drafts/early.txt": TEST + "# SECRET draft\n"})
    git(repo, "checkout", "-qb", "side")
    commit(repo, {"drafts/early.txt": None, "tasks/hidden/test_a.py": TEST + "# SECRET draft\n"})
    git(repo, "checkout", "-q", "main")
    commit(repo, {"app.py": "2\n"})
    git(repo, "merge", "-q", "side", "-m", "Merge")
    hidden = {"test_a.py": TEST, "__init__.py": "", "helper.py": HELPER}
    commit(
        repo, {f"tasks/hidden/{name}": text for name, text in hidden.items()} | {"tasks/t é.yaml": "SECRET"}
    )
    head = commit(repo, {"notes/copy.txt": TEST}, "data 3\nM 1 2 3")
    git(repo, "tag", "-am", "One", "v1")
    tree = prepared(
        repo,
        withheld=(repo / "tasks/hidden", repo / "tasks/t é.yaml"),
        hidden_tests={f"acceptance/{name}": File(text.encode()) for name, text in hidden.items()},
    )
    with tree.lease() as workspace:
        assert "SECRET" not in shell(workspace, f"{OBJECTS}; grep -r SECRET . {cache_folder()} -s; true")
        assert shell(workspace, "git ls-files; git status --porcelain; git fsck").split() == list(visible)
        assert shell(workspace, "git describe; git rev-list --count HEAD").split() == ["v1", "7"]
        seen = shell(workspace, "git rev-list HEAD").split()
        shell(workspace, "echo 3 > app.py; touch tasks")
        patch = workspace.collect().patch()
    assert seen[-1] == first
    assert other_shas(tree.start)[head] == [seen[0]]
    assert {"notes/copy.txt", "drafts/early.txt", "tasks/t é.yaml"} < set(tree.environment().withheld)
    assert (replayed(repo, patch) / "notes/copy.txt").exists()


def test_a_draft_from_before_a_move_and_the_messages_about_it_are_withheld(tmp_path):
    repo = make_repo(tmp_path / "repo", {"app.py": "1\n"})
    commit(repo, {"drafts/a.py": TEST * 3 + "# first\n"}, "Test that the answer is SECRET")
    commit(repo, {"app.py": "2\n"}, "An ordinary change")
    commit(repo, {"drafts/a.py": None, "hidden/test_a.py": TEST * 3}, "Move the SECRET test")
    tree = prepared(repo, withheld=(repo / "hidden",), hidden_tests={"test_a.py": File(TEST.encode() * 3)})
    with tree.lease() as workspace:
        assert "SECRET" not in shell(workspace, OBJECTS)
        assert "An ordinary change" in shell(workspace, "git log")


def test_an_unchanged_test_that_is_laid_over_itself_stays(tmp_path):
    repo = make_repo(tmp_path / "repo", {"test_a.py": TEST})
    tree = prepared(repo, hidden_tests={"test_a.py": File(TEST.encode())}, withheld=(repo / "uncommitted",))
    with tree.lease() as workspace:
        assert shell(workspace, "git rev-parse HEAD; ls").split() == [tree.start.commit, "test_a.py"]
    assert tree.environment().withheld == ()


def test_a_shallow_clone(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a": "0"})
    commit(repo, {"a": "1"})
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    with prepared(tmp_path / "shallow").lease() as workspace:
        assert shell(workspace, "git fsck; git rev-list --count HEAD") == "1"


def test_a_partial_clone_is_not_filled_in(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a": "0"})
    commit(repo, {"a": "1"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", repo.as_uri(), "partial")
    before = everything(tmp_path / "partial")
    with prepared(tmp_path / "partial").lease() as workspace:
        assert shell(workspace, "cat a; git rev-list --count HEAD") == "12"
    assert everything(tmp_path / "partial") == before


def test_a_sha256_repository(tmp_path):
    git(tmp_path, "init", "-q", "--object-format=sha256", "repo")
    commit(tmp_path / "repo", {"a": "0\n"})
    tree = prepared(tmp_path / "repo")
    with tree.lease() as workspace:
        shell(workspace, "git fsck; echo 1 > a")
        assert change_from_patch(tree.start, workspace.collect().patch()).files() == {"a": File(b"1\n")}


@pytest.fixture
def with_submodule(tmp_path):
    make_repo(tmp_path / "library", {"lib.py": "1\n", "hidden.py": "SECRET"})
    repo = make_repo(tmp_path / "repo", {"a": "0"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "deps/library")
    commit(repo, {})
    return repo


@pytest.mark.parametrize("by_url", [False, True])
def test_submodules_are_checked_out_and_their_edits_kept(with_submodule, by_url):
    tree = prepared(with_submodule.as_uri() if by_url else with_submodule)
    with tree.lease() as workspace:
        assert shell(workspace, "git status --porcelain; cat deps/library/lib.py") == "1"
        shell(workspace, "echo 2 > deps/library/lib.py")
        patch = workspace.collect().patch()
    assert change_from_patch(tree.start, patch).files() == {"deps/library/lib.py": File(b"2\n")}


def test_files_are_withheld_from_a_submodule(with_submodule):
    tree = prepared(with_submodule, withheld=(with_submodule / "deps/library/hidden.py",))
    with tree.lease() as workspace:
        assert "SECRET" not in shell(workspace, f"cd deps/library; cat *; {OBJECTS}")
    assert tree.environment().withheld == ("deps/library/hidden.py",)


def test_a_submodule_that_a_change_moves(with_submodule):
    tree = prepared(with_submodule)
    assert change_from_working_tree(tree.start).paths == ()
    write(with_submodule, {"deps/library/lib.py": "2\n"})
    assert change_from_working_tree(tree.start).paths == ("deps/library/lib.py",)
    commit(with_submodule / "deps/library", {})
    patch = change_from_working_tree(tree.start).patch()
    assert patch == change_from_commit(tree.start, commit(with_submodule, {})).patch()
    with tree.lease() as workspace:
        workspace.put(change_from_patch(tree.start, patch).files())
        assert (workspace.root / "deps/library/lib.py").read_text() == "2\n"


def test_a_submodule_that_was_never_fetched_stays_empty(with_submodule, tmp_path):
    tree = prepared(replayed(with_submodule, b""))
    assert "deps/library" in tree.start.notices[0]
    assert change_from_working_tree(tree.start).paths == ()
    with tree.lease() as workspace:
        assert shell(workspace, "ls deps/library") == ""


@pytest.mark.parametrize("by_url", [False, True])
def test_lfs_files_have_their_content(tmp_path, by_url):
    repo = make_repo(tmp_path / "repo", {".gitattributes": "*.bin filter=lfs -text\n"})
    git(repo, "lfs", "install", "--local")
    commit(repo, {"a.bin": "large", "b.bin": "other"})
    before = everything(repo)
    tree = prepared(repo.as_uri() if by_url else repo)
    with tree.lease() as workspace:
        assert shell(workspace, "git status --porcelain; cat a.bin") == "large"
        shell(workspace, "printf r >> a.bin")
        assert workspace.collect().files() == {"a.bin": File(b"larger")}
        workspace.put(tree.start.tree.files(["a.bin"]))
        assert (workspace.root / "a.bin").read_text() == "large"
    if not by_url:
        assert everything(repo) == before
        shutil.copy(repo / "a.bin", repo / "a.tmp")
        (repo / "a.tmp").replace(repo / "a.bin")
        assert change_from_working_tree(tree.start).paths == ()
