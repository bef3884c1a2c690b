"""Tests inside a source file are taken out, and others put in."""

import pytest

from agentcompat.ecosystems import embedded

CODE = b"#[cfg(test)]\nmod macros;\nfn a() {}\n%s\nimpl A {\n    #[cfg(test)]\n    fn helper() {}\n}\n"
OLD, NEW = (b"#[cfg(test)]\nmod tests {\n    #[test]\n    fn %s() {}\n}" % name for name in (b"old", b"new"))


@pytest.mark.parametrize(("bom", "newline"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_only_the_tests_change(bom, newline):
    old, new = (bom + (CODE % tests).replace(b"\n", newline) for tests in (OLD, NEW))
    merged = embedded.with_tests("a.rs", old, embedded.tests_of("a.rs", new))
    assert merged.split() == (bom + CODE % b"" + NEW).split()
    assert merged.splitlines().index(b"impl A {") == old.splitlines().index(b"impl A {")


def test_other_languages_are_left_alone():
    source = b"def test_a(): ...\n"
    assert (embedded.tests_of("a.py", source), embedded.without_tests("a.py", source)) == (b"", source)
