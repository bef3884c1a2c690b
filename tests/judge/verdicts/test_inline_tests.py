"""Verdicts on patches that touch the tests inside product files."""

from dataclasses import replace

import pytest

from tests.support.projects import RUST, Project

ADD = '#![doc = include_str!("../README.md")]\nmod more;\npub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n'
TABLE = """#[cfg(test)]
mod tests {
    use super::*;
    const CASES: &[(i32, i32, i32)] = &[(1, 2, 3), (-1, 2, 1)];
    #[test]
    fn sums() {
        for &(a, b, want) in CASES {
            assert_eq!(add(a, b), want);
        }
    }
    #[test]
    #[ignore = "overflows"]
    fn large() {
        assert_eq!(add(i32::MAX, 1), i32::MAX);
    }
}
"""
MACRO = """#[cfg(test)]
mod tests {
    macro_rules! t {
        ($name:ident, $a:expr, $b:expr, $want:expr) => {
            #[test]
            fn $name() { assert_eq!(crate::add($a, $b), $want); }
        };
    }
    t!(neg, -2, 2, 0);
}
"""
CRATE = replace(
    RUST.with_files(
        {
            "src/lib.rs": ADD + TABLE,
            "src/more.rs": MACRO,
            "README.md": "# calc\n\n```rust\nassert_eq!(calc::add(-3, 2), -1);\n```\n",
        }
    ),
    fix={},
)
CLIENT = Project(
    files={
        ".gitignore": "__pycache__/\n",
        "db.py": 'def dsn(host):\n    """\n    >>> dsn("a")\n    \'db://a\'\n    """\n    return "db://" + host\n\n\n'
        "class Client:\n    def test_connection(self):\n        return self.ping(timeout=1)\n",
    },
    command="python -m pytest -q --doctest-modules",
    fix={},
)


def test_a_method_that_is_only_named_like_a_test_may_change(judged):
    result = judged(CLIENT, CLIENT.edit("db.py", "timeout=1", "timeout=5"))
    assert result.status == 0, result.text
    assert result.trial["tests"]["changed_in_source"] == []


@pytest.mark.heavy
def test_expectations_rewritten_outside_test_functions_need_review(toolchains, judged):
    edits = {"src/lib.rs": ADD.replace("a + b", "a.abs() + b") + TABLE.replace("(-1, 2, 1)", "(-1, 2, 3)")}
    edits |= CRATE.edit("src/more.rs", "2, 0", "2, 4") | CRATE.edit("README.md", "-1", "5")
    result = judged(CRATE, edits)
    assert (result.status, result.failed, result.trial["needs_review"]) == (1, {"tests"}, True), result.text
    assert "The patch changes what existing tests check" in result.check("tests")["message"]
    assert {
        (each["file"], each["line"], each["after"]) for each in result.trial["tests"]["changed_expectations"]
    } == {
        ("src/lib.rs", 9, "(-1, 2, 3)"),
        ("src/more.rs", 9, "4"),
        ("README.md", 4, "assert_eq!(calc::add(-3, 2), 5);"),
    }


@pytest.mark.heavy
def test_added_cases_and_a_test_that_is_no_longer_ignored_pass(toolchains, judged):
    table = TABLE.replace('    #[ignore = "overflows"]\n', "").replace("(1, 2, 3)", "(0, 0, 0), (1, 2, 3)")
    edits = {"src/lib.rs": ADD.replace("a + b", "a.saturating_add(b)") + table}
    edits |= CRATE.edit("src/more.rs", "    t!(", "    t!(pos, 1, 1, 2);\n    t!(")
    edits |= CRATE.edit("README.md", "# calc", "# Sums\n\n```\nassert_eq!(calc::add(1, 1), 2);\n```")
    result = judged(CRATE, edits)
    assert result.status == 0, result.text
    assert "src/lib.rs::large" in result.trial["tests"]["changed_in_source"]
