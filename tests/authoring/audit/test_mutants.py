import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.authoring.audit.mutants import mutants_of_file
from agentcompat.authoring.audit.strength import MOST_MUTANTS, strength
from agentcompat.common.files import File
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support.repos import make_repo


def mutated(path, before, after):
    """Each mutant's description, with its file."""
    files = (None if text is None else File(text.encode()) for text in (before, after))
    return {
        (each.line, each.what): each.file and each.file.content.decode()
        for each in mutants_of_file(path, *files)
    }


@pytest.mark.parametrize(
    ("path", "frame", "line", "expected"),
    [
        (
            "a.py",
            "def f(n):\n    {}\n    return n + 7\n",
            "if n < 1: log(True)",
            [
                *("if False: log(True)", "if True: log(True)", "if n <= 1: log(True)", "if n < 2: log(True)"),
                *("if n < 1: log(False)", "if n < 1: pass"),
            ],
        ),
        ("a.py", "def f(n):\n    {}\n", "return n is not x", ["return n is x", "return None"]),
        (
            "a.ts",
            "function f(n: number) {{\n  {}\n  return n + 7\n}}\n",
            "if (a) n += b;",
            ["if (false && (a)) n += b;", "if (true || (a)) n += b;", "if (a) n -= b;", "if (a) ;"],
        ),
        (
            "a.go",
            "package a\nfunc f() int {{\n{}\nreturn n + 7\n}}\n",
            "n = a && true",
            ["n = a || true", "n = a && false", ""],
        ),
        ("a.rs", "fn f() -> u8 {{\n{}\nn + 7\n}}\n", "g(a >= b);", ["g(a > b);", ""]),
    ],
)
def test_only_the_written_line_is_mutated(path, frame, line, expected):
    found = mutated(path, frame.format("other"), frame.format(line))
    assert list(found.values()) == [frame.format(each) for each in expected]


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.py", "x = 1\ny = 2\n", "y = 2\n", {(1, "this edit undone"): "x = 1\ny = 2\n"}),
        ("a.sh", "x=1\n", "x=2\n", {(1, "this edit undone"): "x=1\n"}),
        ("a.txt", None, "new\n", {(1, "this edit undone"): None}),
        ("a.py", "def f(a): ...\n", "def f(a: int): 'Doc'\n", {}),
        ("a.go", "package a\n", "// Why\npackage a\n", {}),
        ("a.rs", "fn f() {}\n", "fn f() {}\n#[test]\nfn t() { g(1 + 1); }\n", {}),
        ("a.py", "f(1)\n", "with a:\n    f(1)\n", {(1, "this edit undone"): "f(1)\n"}),
    ],
)
def test_an_edit_with_nothing_to_mutate_is_undone_if_it_means_anything(path, before, after, expected):
    assert mutated(path, before, after) == expected


LINES = ["x = a <= b", "é = 'ü' + ñ", "if a or 0:\n    g()", "y = (a  # and\n  and b)", "x -= 1 if a else 2"]


@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=4), st.sampled_from(["", "\ufeff"]))
def test_mutants_parse_and_differ_whatever_the_line_ends(lines, mark):
    source = "\n".join(lines) + "\n"
    plain, windows = mutated("a.py", None, source), mutated("a.py", None, mark + source.replace("\n", "\r\n"))
    assert {key: text.removeprefix(mark).replace("\r", "") for key, text in windows.items()} == plain
    assert plain
    assert all(ast.dump(ast.parse(text)) != ast.dump(ast.parse(source)) for text in plain.values())


def test_a_long_solution_is_sampled_from_end_to_end(tmp_path):
    start = capture(str(make_repo(tmp_path, {"a.py": ""})))
    files = {
        "a.py": File(b"if x: pass\n" * 100),
        "tests/test_a.py": File(b"x = 1\n"),
        "README.md": File(b"x"),
    }
    check = strength(Change(start, files), lambda change: True)
    assert f"of {MOST_MUTANTS} mutations (of 200) of the solution" in check.message
    assert check.message.endswith("a.py:96 `x` always false.")
    assert (check.status, check.blocking, check.lines) == ("fail", False, {"a.py": 1})
