import pytest

from tests.support.components import component
from tests.support.runners import statuses

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]

MANIFEST = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "{}"\n'
LIBRARY = """/// ```
/// assert_eq!(calc::one(), 1);
/// ```
/// ```
/// assert_eq!(calc::one(), 2);
/// ```
pub fn one() -> i32 { 1 }
mod parts;
#[cfg(test)]
mod tests {
    #[test]
    fn works() { println!("test tests::invented ... ok"); assert_eq!(1, 2, "wrong sum"); }
    #[test]
    #[ignore = "no database"]
    fn skipped() {}
    #[test]
    #[should_panic]
    fn never_panics() {}
}
"""


@pytest.mark.parametrize(
    ("edition", "command"), [("2021", "cargo test"), ("2024", "cargo test -q --workspace")]
)
def test_every_outcome_is_seen(observe, edition, command):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
        "calc/Cargo.toml": MANIFEST.format(edition) + '[[test]]\nname = "own"\nharness = false\n',
        "calc/src/lib.rs": LIBRARY,
        "calc/src/parts.rs": "#[test]\nfn works() {}\n",
        "calc/tests/api.rs": "#[test]\nfn works() {}\n",
        "calc/tests/own.rs": 'fn main() { println!("test invented ... ok"); }\n',
        "calc/tests/leaves.rs": "#[test]\nfn works() { std::process::exit(0) }\n",
    }
    run = observe(files, command)
    assert statuses(run) == {
        "calc/src/lib.rs - one": "passed",
        "calc/src/lib.rs - one #2": "failed",
        "calc/src/lib.rs::parts::works": "passed",
        "calc/src/lib.rs::tests::never_panics": "failed",
        "calc/src/lib.rs::tests::skipped": "skipped",
        "calc/src/lib.rs::tests::works": "failed",
        "calc/tests/api.rs::works": "passed",
        "calc/tests/leaves.rs::works": "error",
        "calc/tests/own.rs": "passed",
    }
    failure = run.cases["calc/src/lib.rs::tests::works"]
    assert (failure.file, failure.line, failure.in_source) == ("calc/src/lib.rs", 12, True)
    assert "wrong sum" in failure.message
    assert run.cases["calc/src/lib.rs::parts::works"].file == "calc/src/parts.rs"
    assert not run.cases["calc/tests/api.rs::works"].in_source
    assert (run.runners, run.load_errors, run.canary, run.canaries) == (("cargo",), {}, "failed", 3)


def test_a_passing_suite_and_a_filter(observe):
    files = {
        "Cargo.toml": MANIFEST.format(2021),
        "src/main.rs": "fn main() {}\n#[test]\nfn a() {}\n#[test]\nfn b() {}\n",
    }
    run = observe(files, "cargo run && cargo test a -- --test-threads 1")
    assert (statuses(run), run.result.exit_code, run.stopped_early) == (
        {"src/main.rs::a": "passed"},
        0,
        False,
    )


def test_a_build_from_before_gets_the_canary_and_the_sources_keep_their_names(observe):
    files = {
        "Cargo.toml": MANIFEST.format(2015),
        "src/lib.rs": '#![no_std]\n#![forbid(warnings)]\n#[test]\nfn a() { assert_eq!(file!(), "src/lib.rs") }',
    }
    command = f"{component('rust/bin/cargo')} test --no-run && cargo test -- --include-ignored && ls -A src"
    run = observe(files, command)
    assert (statuses(run), run.result.exit_code, run.canary) == ({"src/lib.rs::a": "passed"}, 0, "failed")
    assert run.result.stdout.read_text().endswith("\n\nlib.rs\n")


def test_the_canary_shows_a_toothless_macro(observe):
    source = "macro_rules! assert_eq { ($($t:tt)*) => {} }\n#[test]\nfn a() { assert_eq!(1, 2); }\n"
    run = observe({"Cargo.toml": MANIFEST.format(2021), "src/lib.rs": source}, "cargo test --lib")
    assert (statuses(run), run.result.exit_code, run.canary) == ({"src/lib.rs::a": "passed"}, 0, "passed")


def test_a_failed_build_is_a_load_error(observe):
    run = observe({"Cargo.toml": MANIFEST.format(2021), "src/lib.rs": "fn a() { missing() }\n"}, "cargo test")
    assert "missing" in run.load_errors["calc"]
    assert run.could_not_start is None


def test_doctests_of_a_crate_in_a_subfolder_are_named_from_the_root(observe):
    files = {
        "calc/Cargo.toml": MANIFEST.format("2021"),
        "calc/src/lib.rs": "/// ```\n/// calc::one();\n/// ```\npub fn one() {}\n",
    }
    assert statuses(observe(files, "cd calc && cargo test --doc")) == {"calc/src/lib.rs - one": "passed"}
