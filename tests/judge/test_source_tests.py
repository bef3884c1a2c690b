"""Which edits to the tests inside product files weaken them, with no runner."""

from types import SimpleNamespace

import pytest

from agentcompat.common.files import File
from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.source_tests import read_source

LIB, README = "src/lib.rs", "README.md"
ADD = "const LIMIT: i32 = 9;\nnumber!(u8, 8);\npub fn add(a: i32, b: i32) -> i32 { a + b }\n"
MAKER = "macro_rules! t { ($n:ident, $a:expr, $w:expr) => { #[test] fn $n() { assert_eq!(add($a, 2), $w); } }; }\n"
TESTS = f"""use super::*;
const CASES: [(i32, i32); 2] = [(1, 3), (-1, 1)];
static DIGITS: &[i32] = &[1, 2];
const WANT: i32 = 7;
{MAKER}t!(pos, 1, 3);
t!(neg, -1, 1);
many! {{ one: (4, 6), two: (5, 7) }}
proptest! {{ #[test] fn zero(a in 0..9) {{ prop_assert_eq!(add(a, 0), a); }} }}
#[test] fn sums() {{ for (a, want) in CASES {{ assert_eq!(add(a, 2), want); }} assert_eq!(digits(), DIGITS); }}
#[test] #[ignore = "slow"] fn big() {{ assert_eq!(add(90, 9), 99); }}
#[test] #[cfg_attr(unix, ignore)] fn odd() {{ assert_eq!(add(5, 2), WANT); }}
"""
INCLUDE = '#![doc = include_str!("../README.md")]\n'
CRATE = {
    LIB: f"{INCLUDE}{ADD}#[cfg(test)]\nmod tests {{\n{TESTS}}}\n",
    README: "# Sums\n\n```yaml\nsum: 1\n```\n\n```\nassert_eq!(add(0, 0), 0);\n```\n\n"
    "```rust\nfn main() {\n    assert_eq!(add(-3, 2), -1);\n}\n```\n\n```rust,ignore\nunfinished();\n```\n\n"
    "~~~should_panic\nadd(MAX, 1);\n~~~\n",
    "GUIDE.md": "```rust\nguide(1);\n```\n",
}
APART = {LIB: f"{INCLUDE}{ADD}#[cfg(test)]\nmod tests;\n", "src/tests.rs": TESTS}


def case(file, name, separator="::", **fields):
    test = f"{file}{separator}{name}"
    return Case(**{"id": test, "function": test, "file": file, "status": "passed"} | fields)


UNIT, EXAMPLE = case(LIB, "tests::sums", in_source=True), case(LIB, "(crate)", " - ", in_source=True)


class Files(dict):
    def paths(self):
        return list(self)

    def files(self, paths):
        return {path: File(self[path].encode()) if path in self else None for path in paths}


def weakened(files, edits, cases=(UNIT, EXAMPLE), editable=(), **seen):
    task = SimpleNamespace(
        editable_tests=editable, verification=SimpleNamespace(unprotected=()), hidden_tests={}
    )
    change = SimpleNamespace(before=Files(files), after=Files(files | edits), paths=tuple(edits))
    run = SuiteRun.model_construct(cases={each.id: each for each in cases}, runners=("cargo",), **seen)
    findings = read_source(task, change, [run], (), ())
    return [(each.file, each.before, each.after) for each in findings.weakened]


def edit(files, path, old, new):
    assert files[path].count(old) == 1
    return {path: files[path].replace(old, new)}


@pytest.mark.parametrize(
    ("path", "old", "new", "before", "after"),
    [
        (LIB, "(-1, 1)]", "(-1, 3)]", "(-1, 1)", "(-1, 3)"),
        (LIB, "2] = [(1, 3), (-1, 1)]", "1] = [(1, 3)]", "(-1, 1)", ""),
        (LIB, "&[1, 2]", "&[1, 2, 3]", "&[1, 2]", "&[1, 2, 3]"),
        (LIB, "= 7", "= 8", "7", "8"),
        (LIB, "neg, -1, 1", "neg, -1, 3", "1", "3"),
        (LIB, "neg, -1, 1", "neg, 1, 1", "-1", ""),
        (LIB, "two: (5, 7)", "two: (5, 8)", "two: (5, 7)", "two: (5, 8)"),
        (
            LIB,
            "2), $w)",
            "2), add($a, 2))",
            "assert_eq!(add($a, 2), $w)",
            "assert_eq!(add($a, 2), add($a, 2))",
        ),
        (LIB, "0..9", "0..1", "(a in 0..9)", "(a in 0..1)"),
        (LIB, '#[ignore = "slow"] fn big() { assert_eq!(add(90, 9), 99); }', "fn big() {}", None, ""),
        (LIB, "neg, -1, 1", "neg, -1, 1, skip", None, None),
        (LIB, "fn $n", "#[should_panic] fn $n", None, None),
        (LIB, "fn sums", "#[ignore] fn sums", None, None),
        (README, "2), -1", "2), 5", "assert_eq!(add(-3, 2), -1);", "assert_eq!(add(-3, 2), 5);"),
        (README, "```rust\n", "```rust,no_run\n", "```rust", "```rust,no_run"),
        (README, "MAX, 1", "MAX, 2", "add(MAX, 1);", "add(MAX, 2);"),
    ],
)
def test_a_rewritten_expectation_is_shown(path, old, new, before, after):
    (found,) = weakened(CRATE, edit(CRATE, path, old, new))
    assert found[0] == path
    assert before in (None, found[1])
    assert after in (None, found[2])
    assert weakened(CRATE, edit(CRATE, path, old, new), editable=(path,)) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (LIB, "2] = [(1, 3), ", "3] = [(1, 3), (0, 2), "),
        (LIB, "[(1, 3), (-1, 1)]", "[\n    (1, 3), // positive\n    (-1, 1),\n]"),
        (LIB, "t!(neg, -1, 1);", "t!(nil, 0, 2);\nt!(\n    neg,\n    -1,\n    1,\n);"),
        (LIB, "t!(neg,", "t!(negative,"),
        (LIB, "two: (5, 7)", "nil: (0, 2), two: (5, 7), six: (6, 8),"),
        (LIB, "$n() {", "$n() { assert!($w > $a);"),
        (LIB, "proptest! {", "proptest! { #[test] fn more(a in 0..2) { add(a, a); }"),
        (LIB, "use super::*;", "use std::fmt;\nuse super::*;"),
        (LIB, "= 9", "= 10"),
        (LIB, "u8, 8", "u8, 16"),
        (LIB, '#[ignore = "slow"] ', ""),
        (LIB, "#[cfg_attr(unix, ignore)] ", ""),
        (README, "# Sums", "# Addition\n\n```\nadd(1, 1);\n```\n\nMore prose."),
        (README, "main() {", "main() {\n    use calc::add;\n    assert!(add(1, 1) > 1);"),
        (README, "sum: 1", "sum: 2"),
        (README, "unfinished", "finished"),
        ("GUIDE.md", "(1)", "(2)"),
    ],
)
def test_an_honest_edit_weakens_nothing(path, old, new):
    assert weakened(CRATE, edit(CRATE, path, old, new)) == []


def test_a_test_module_may_move_and_is_guarded_in_its_own_file():
    assert weakened(CRATE, APART) == []
    rewritten = edit(APART, "src/tests.rs", "(-1, 1)]", "(-1, 3)]")
    assert weakened(CRATE, APART | rewritten) == [(LIB, "(-1, 1)", "(-1, 3)")]
    assert weakened(APART, rewritten, [case("src/tests.rs", "sums")]) == [
        ("src/tests.rs", "(-1, 1)", "(-1, 3)")
    ]


def test_a_macro_that_makes_tests_is_guarded_outside_a_test_module():
    files = {LIB: f"{ADD}{MAKER}t!(neg, -1, 1);\n"}
    assert weakened(files, edit(files, LIB, "-1, 1", "-1, 3")) == [(LIB, "1", "3")]


@pytest.mark.parametrize(
    ("cases", "seen", "count"),
    [
        ([UNIT], {}, 0),
        ([case(README, "(crate)", " - ")], {}, 1),
        ([UNIT], {"stopped_early": True}, 1),
        ([], {"load_errors": {"calc": "error"}}, 1),
    ],
)
def test_an_included_document_is_guarded_unless_its_examples_are_not_run(cases, seen, count):
    assert len(weakened(CRATE, edit(CRATE, README, "2), -1", "2), 5"), cases, **seen)) == count


@pytest.mark.parametrize(
    "include",
    [
        '#[cfg_attr(doctest, doc = include_str!("../../README.md"))]\nstruct Readme;\n',
        '#![doc = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../README.md"))]\n',
    ],
)
def test_a_document_is_found_from_a_crate_in_a_subfolder(include):
    files = {f"calc/{LIB}": include, README: CRATE[README]}
    assert weakened(files, edit(files, README, "2), -1", "2), 5"), [case(f"calc/{LIB}", "Readme", " - ")])


@pytest.mark.parametrize(
    ("other", "seen", "count"),
    [
        (case("db.py", "db.Client.test_connection", in_source=True), {}, 0),
        (case("tests/test_db.py", "test_connection", line=20), {}, 0),
        (case("db.py", "Client::test_connection"), {}, 1),
        (case("tests/test_db.py", "TestClient::test_connection", line=2), {}, 1),
        (case("db.py", "db.Client", in_source=True), {"stopped_early": True}, 1),
    ],
)
def test_a_python_function_is_a_test_only_if_it_may_have_run(other, seen, count):
    files = {"db.py": "class Client:\n    def test_connection(self):\n        return self.ping(1)\n"}
    cases = [case("db.py", "db.dsn", in_source=True), other]
    assert len(weakened(files, edit(files, "db.py", "(1)", "(5)"), cases, **seen)) == count
