import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.common.errors import PatchError
from agentcompat.common.files import File
from agentcompat.git.change import Change, change_from_commit, change_from_patch, change_from_working_tree
from agentcompat.git.start import capture
from agentcompat.git.tree import is_safe
from tests.support.repos import commit, make_repo

TEXT = "".join(f"{number}\n" for number in range(20))
EDIT = b"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"


@pytest.fixture
def start(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a": "1\n", "d/é": TEXT})
    (repo / "link").symlink_to("/tmp")
    commit(repo, {})
    return capture(str(repo), None)


def adding(path):
    header = f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
    return f"{header}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+1\n".encode()


def test_a_rename_has_both_sides_in_every_form(start):
    change = change_from_commit(start, commit(start.checkout, {"d/é": None, "e/f": TEXT}))
    for each in (change, change_from_patch(start, change.patch())):
        assert (each.paths, each.renames) == (("d/é", "e/f"), {"e/f": "d/é"})
        assert list(each.after.paths()) == ["a", "e/f", "link"]
        assert ("d/é" in each.before, "d/é" in each.after, "d" in each.before) == (True, False, False)
        assert each.files(["a", "nothing", "../a"]) == {"a": File(b"1\n"), "nothing": None, "../a": None}


def test_a_new_file_displaces_what_is_in_its_way(start):
    assert Change(start, {"d": File(b""), "a/b": File(b"")}).paths == ("a", "a/b", "d", "d/é")


@pytest.mark.parametrize(
    "patch", [EDIT, codecs.BOM_UTF8 + EDIT, EDIT.replace(b"\n", b"\r\n"), b"Subject: x\n\n" + EDIT]
)
def test_a_patch_as_people_save_it(start, patch):
    assert change_from_patch(start, patch).files() == {"a": File(b"2\n")}


def test_an_empty_patch_changes_nothing(start):
    change = change_from_patch(start, b"\n", ["a.log"])
    assert (change.paths, change.patch(), change.ignored) == ((), b"", ("a.log",))


@pytest.mark.parametrize(
    "patch",
    [
        *map(adding, ["../out", ".git/config", "d/.GIT/x", "git~1/x", "link/x", "a", "a/b", "d"]),
        EDIT.replace(b"-1\n", b"-9\n"),
        b"not a patch\n",
        b"diff --git a/a b/b\nrename from ../a\nrename to b\n",
        b"diff --git a/b b/b\nnew file mode 100644\nGIT binary patch\nliteral 99999999999\nzcmV\n\n",
    ],
)
def test_a_patch_that_does_not_apply_exactly_is_refused(start, patch):
    with pytest.raises(PatchError):
        change_from_patch(start, patch)


LINES = [
    *adding("n").splitlines(),
    *EDIT.splitlines(),
    b'rename from "\\',
    b"rename to b",
    b"copy from a",
    b"\0",
]


@settings(max_examples=40)
@given(lines=st.lists(st.sampled_from(LINES) | st.binary(max_size=9), max_size=9))
def test_any_bytes_are_a_safe_change_or_an_error(start, lines):
    try:
        assert all(map(is_safe, change_from_patch(start, adding("m") + b"\n".join([*lines, b""])).paths))
    except PatchError as error:
        assert "patch" in str(error)


@pytest.mark.parametrize(
    ("paths", "complaint"),
    [("xyz", "has 3 files"), (["e/" * 101 + "f"], "nested deeper")],
    ids=["many", "deep"],
)
def test_too_many_or_too_deep_files_are_refused_in_every_form(start, monkeypatch, paths, complaint):
    monkeypatch.setattr("agentcompat.git.disk.PATCH_FILES", 2)
    patch = Change(start, dict.fromkeys(paths, File(b"1"))).patch()
    commit(start.checkout, dict.fromkeys(paths, "1"))
    for read in (
        lambda: change_from_patch(start, patch),
        lambda: change_from_commit(start, "HEAD"),
        lambda: change_from_working_tree(start),
    ):
        with pytest.raises(PatchError, match=complaint):
            read()
