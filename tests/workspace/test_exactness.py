import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from agentcompat.common.errors import PatchError
from agentcompat.common.files import SYMLINK, File
from agentcompat.git.change import change_from_patch
from agentcompat.workspace import scan
from tests.support.repos import make_repo
from tests.support.workspaces import as_git_sees, everything, prepared, replayed, shell

NAMES = ["a", "b", "c d", "é", ':*"\\', "-n\nl", os.fsdecode(b"\xff")]
CONTENTS = [b"", b"one\n", b"two\n", b"no newline", b"cr\r\nlf\r\n", b"\0\1\xff", b"line\n" * 30]


def edit(root, chance):
    def somewhere():
        return root.joinpath(*chance.choices(NAMES[: chance.choice([2, 7])], k=chance.randint(1, 3)))

    def write_in_secret(path):
        times = path.stat()
        path.write_bytes(bytes(reversed(path.read_bytes())))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    def swap(path):
        path.rename(root / "aside")
        other.rename(path)
        (root / "aside").rename(other)

    path, other = somewhere(), somewhere()
    if any(each.is_symlink() or each.is_fifo() for end in (path, other) for each in (end, *end.parents)):
        return
    actions = [
        lambda path: path.write_bytes(chance.choice(CONTENTS)),
        lambda path: path.mkdir(parents=True),
        lambda path: path.chmod(chance.choice([0o755, 0o700])),
        lambda path: path.symlink_to(chance.choice(["a", "../b/", "/etc", "gone"])),
        lambda path: path.rename(other),
        lambda path: other.hardlink_to(path),
        lambda path: path.unlink(),
        *(os.mkfifo, shutil.rmtree, swap, write_in_secret),
    ]
    with suppress(OSError):
        chance.choice(actions)(path)


@pytest.mark.parametrize("few", [5000, 0], ids=["in-process", "find"])
def test_any_edits_replay_exactly_and_leave_the_workspace_as_new(tmp_path, monkeypatch, few):
    monkeypatch.setattr(scan, "_FEW", few)
    chance = random.Random(few)
    files = {
        f"{x}/{y}/{z}": f"{x}{y}{z}\n".encode(errors="surrogateescape")
        for x in "ab"
        for y in "ab"
        for z in NAMES
    }
    repo = make_repo(tmp_path / "repo", files | dict.fromkeys(NAMES[2:], b"top\n"))
    tree = prepared(repo)
    with tree.lease() as workspace:
        new = everything(workspace.root)
    for _ in range(20):
        with tree.lease() as workspace:
            assert everything(workspace.root) == new
            for _ in range(chance.randint(5, 60)):
                edit(workspace.root, chance)
            edited, patch = as_git_sees(workspace.root), workspace.collect().patch()
        assert as_git_sees(replayed(repo, patch)) == edited
        with tree.lease() as workspace:
            workspace.put(change_from_patch(tree.start, patch).files())
            assert as_git_sees(workspace.root) == edited


@pytest.mark.parametrize(
    "trick",
    [
        "git checkout -qb work && git add -A && git commit -qm Work",
        "rm -rf .git",
        "git update-index --assume-unchanged a; echo new >> .git/info/exclude; git config core.fileMode false",
        "git config core.fsmonitor '>ran'; git config filter.x.clean :; echo '* filter=x' >.git/info/attributes",
    ],
)
def test_nothing_done_to_git_changes_the_patch(tmp_path, trick):
    tree = prepared(make_repo(tmp_path / "repo", {"a": "1\n", "b": "2\n"}))
    with tree.lease() as workspace:
        shell(workspace, f"echo 3 > a; chmod +x b; touch new; {trick}")
        assert workspace.collect().paths == ("a", "b", "new")
    with tree.lease() as workspace:
        assert (
            shell(workspace, "git status --porcelain; git diff-index HEAD; git for-each-ref; git remote")
            == ""
        )


def test_a_patch_can_bring_an_ignored_file_in_and_cannot_hide_one(tmp_path):
    tree = prepared(
        make_repo(tmp_path / "repo", {".gitignore": "*.log\n", "sub/.gitignore": "out/*\n!out/keep\n"})
    )
    with tree.lease() as workspace:
        shell(
            workspace,
            "printf 'secret\\n!b.log\\n' >> .gitignore; touch b.log; mkdir -p sub/out .pytest_cache env/bin .GIT",
        )
        shell(
            workspace,
            "touch secret a.log sub/out/x sub/out/keep .pytest_cache/v env/pyvenv.cfg env/bin/x .GIT/x",
        )
        change = workspace.collect()
    assert change.paths == (".gitignore", "b.log", "secret", "sub/out/keep")
    assert change.ignored == (
        ".GIT/x",
        ".pytest_cache/v",
        "a.log",
        "env/bin/x",
        "env/pyvenv.cfg",
        "sub/out/x",
    )


def test_attributes_apply_on_the_way_out_and_in(tmp_path):
    attributes = "*.bat eol=crlf\n*.c ident\n*.txt text=auto\n"
    repo = make_repo(tmp_path / "repo", {".gitattributes": attributes, "a.bat": "1\n2\n", "a.c": "$Id$\n"})
    tree = prepared(repo)
    with tree.lease() as workspace:
        shell(workspace, r"printf '3\r\n' >> a.bat; echo x >> a.c; printf 'y\r\n' > a.txt")
        change = workspace.collect()
    assert change.files() == {"a.bat": File(b"1\n2\n3\n"), "a.c": File(b"$Id$\nx\n"), "a.txt": File(b"y\n")}
    with tree.lease() as workspace:
        workspace.put(change.files())
        assert (workspace.root / "a.bat").read_bytes() == b"1\r\n2\r\n3\r\n"
        assert as_git_sees(workspace.root) == as_git_sees(replayed(repo, change.patch()))


def test_a_change_may_bring_its_own_attributes(tmp_path):
    with prepared(make_repo(tmp_path / "repo", {".gitattributes": "* text=auto\n"})).lease() as workspace:
        shell(workspace, r"printf 'y\r\n' > fixture; echo 'fixture -text' >> .gitattributes")
        assert workspace.collect().after.get("fixture") == File(b"y\r\n")
        shell(workspace, "echo 'fixture working-tree-encoding=UTF-16' >> .gitattributes")
        with pytest.raises(PatchError, match="encoding"):
            workspace.collect()


def test_marked_files_are_subtracted(tmp_path):
    text = "".join(f"{number}\n" for number in range(9))
    tree = prepared(make_repo(tmp_path / "repo", {"AGENTS.md": text, "GEMINI.md": text, "OLD.md": text}))
    variant = File(f"terse\n{text}".encode())
    with tree.lease() as workspace:
        workspace.put({"AGENTS.md": variant, "GEMINI.md": variant, "CLAUDE.md": variant, "OLD.md": None})
        workspace.mark()
        assert workspace.collect().paths == ()
        shell(workspace, "echo more >> AGENTS.md; git checkout -q GEMINI.md; rm CLAUDE.md")
        assert workspace.collect().files() == {"AGENTS.md": File(f"{text}more\n".encode())}


def test_put_replaces_what_is_there_and_follows_no_link(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("kept")
    with prepared(make_repo(tmp_path / "repo", {"folder/a": "1", "package/a": "1"})).lease() as workspace:
        link = File(bytes(outside), SYMLINK)
        workspace.put({"tests": link, "other": link, "file": File(bytes(outside / "kept"), SYMLINK)})
        workspace.put({"tests/a": File(b"2"), "other/kept": None, "file": File(b"2"), "folder": File(b"2")})
        workspace.put({"package/a": None})
        assert set(as_git_sees(workspace.root)) == {"tests/a", "other", "file", "folder"}
        assert not (workspace.root / "package").exists()
        for path in ("../escape", ".git/config"):
            with pytest.raises(PatchError):
                workspace.put({path: File(b"")})
    assert [path.read_text() for path in outside.iterdir()] == ["kept"]


def test_no_bytecode_goes_stale(tmp_path):
    show = f"{sys.executable} -c 'import m; print(m.x)'"
    with prepared(make_repo(tmp_path / "repo", {"m.py": "x = 0\n"}), setup=(show,)).lease() as workspace:
        for number in (1, 2):
            workspace.put({"m.py": File(b"x = %d\n" % number)})
            assert shell(workspace, show) == str(number)


@pytest.mark.parametrize(
    ("mess", "paths"),
    [
        ("mkdir n; cd n; git init -q; echo 1 > f; git add f", ("n/f",)),
        ("rm -r d; ln -s /usr d", ("d", "d/e/f")),
        ("rm d/e/f; mkfifo d/e/f pipe", ("d/e/f",)),
        ("echo 2 > d/e/f; mkdir n; echo 1 > n/f; chmod 0 n/f n d/e/f d/e d . ~", ("d/e/f", "n/f")),
        ("truncate -s 1T huge", "huge"),
        ("truncate -s 1T d/e/f", "d/e/f"),
        ("for i in $(seq 30); do mkdir $(printf %0200d 1); cd -P 0*; done; touch f", "nested"),
    ],
)
def test_a_mess_gets_a_right_answer_and_is_cleared(tmp_path, mess, paths):
    tree = prepared(make_repo(tmp_path / "repo", {"d/e/f": "1\n"}))
    with tree.lease() as workspace:
        new = everything(workspace.root.parent / "tree"), everything(workspace.home)
        shell(workspace, mess)
        if isinstance(paths, str):
            with pytest.raises(PatchError, match=paths):
                workspace.collect()
        else:
            assert workspace.collect().paths == paths
    assert (everything(workspace.root), everything(workspace.home)) == new


def test_closed_folders_stop_nothing_without_roots_privileges(tmp_path):
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-qp",
        "no:cacheprovider",
        f"--basetemp={tmp_path}",  # or it would spend its time deleting earlier runs' folders
        __file__,
        "-k",
        "test_a_mess and chmod",
    ]
    done = subprocess.run([*unprivileged, *tests], capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
