"""`mine --generate`, and what an agent then gets."""

import json

import pytest

from tests.support.mining import UNITTEST
from tests.support.toolchains import toolchains, warm_go_cache

__all__ = ["toolchains"]

BODY = "    zq_with_the_tax = amount * 2\n    return zq_with_the_tax + {}\n"
TESTS = """\
import unittest
import money
class Money(unittest.TestCase):
    def test_gross(self):
        assert money.gross(1) == 3
    def test_named_only(self):
        assert money.unused and money.copied
    def test_broken_already(self):
        assert False
"""
COPIED = "def copied(amount):\n    the_same_as_there = amount\n    return the_same_as_there\n"
PROJECT = {
    "money.py": f'def gross(amount):\n    """With tax."""\n{BODY.format(1)}'
    f"def unused(amount):\n    more = amount\n    return more\n{COPIED}",
    "tests/test_money.py": TESTS,
}


def generate(shop, wanted=5, *options):
    return shop.mine("--generate", wanted, *options)


def outcomes(shop, scripts, **settings):
    agents = {name: {"command": ["sh", "-c", script]} for name, script in scripts.items()}
    shop.configure(agents=agents, candidates=list(agents), **settings)
    shop.call("run", "--json-output", "result.json")
    return {
        trial["agent"]: trial for trial in json.loads((shop.folder / "result.json").read_text())["trials"]
    }


@pytest.mark.slow
def test_a_tested_function_becomes_a_task_that_only_a_right_body_passes(shop):
    shop.commit("Add money", PROJECT | {"old.txt": COPIED, ".gitignore": "deps/\nbuilt/\n"})
    setup = "mkdir deps built && mv old.txt deps/release.py && cp money.py built/"
    shop.configure(setup=setup)
    done = generate(shop)
    assert "money.py::copied: dropped: an agent could read a copy (deps/release.py)" in done.err
    assert "money.py::unused: dropped: no test needs it" in done.err
    assert "1 generated task in tasks: 1 easy, 0 medium, 0 hard." in done.out
    task = shop.tasks()["implement-gross"]
    assert task["tags"] == ["generated", "easy"]
    assert [test.rpartition(".")[2] for test in task["verification"]["known_failures"]] == [
        "test_broken_already"
    ]
    assert "(1 generated before)" in generate(shop, 1).out
    assert "1 task: 1 sound." in (audited := shop.call("audit", "--repeats", 2)).out, audited.text

    look = "(git cat-file --batch-all-objects --batch; grep -r '' . ~) | grep -ac zq_; grep -c 'With tax' money.py"
    fill = "sed -i 's/raise NotImplementedError/return amount + {}/' money.py"
    trials = outcomes(shop, {"right": f"{look}; {fill.format(2)}", "wrong": fill.format(3)}, setup=setup)
    assert (trials["right"]["outcome"], trials["right"]["final_message"].split()) == ("PASS", ["0", "1"])
    assert [failure["id"].rpartition(".")[2] for failure in trials["wrong"]["tests"]["failures"]] == [
        "test_gross"
    ]


def test_a_stub_that_only_a_linter_objects_to_is_no_task(shop):
    shop.commit("Add money", PROJECT)
    shop.configure(["! grep -q raise money.py", f"{UNITTEST} -k named_only"])
    assert "money.py::gross: dropped: its stub does not build" in generate(shop).err
    assert shop.tasks() == {}


@pytest.mark.parametrize(
    ("settings", "options", "status", "said"),
    [
        ({}, ("--since", "2026"), 2, "--generate reads one commit"),
        ({}, ("--path", "other/**"), 0, "no function of 2 to 120 lines under --path"),
        ({"rules": {"forbidden_paths": "money.py"}}, (), 0, "breaks the contract's rules"),
        ({"test_command": f"{UNITTEST} -k gross && false"}, (), 2, "no task could pass"),
    ],
)
def test_what_could_give_no_task_is_explained(shop, settings, options, status, said):
    shop.commit("Add money", PROJECT)
    shop.configure(**settings)
    done = shop.call("mine", "--out", "tasks", "--generate", 1, *options)
    assert (done.status, said in done.err, shop.tasks()) == (status, True, {}), done.text


COMPILED = {
    "node": (
        "node --test",
        {
            "a.js": "exports.twice = function (n) {\n  const m = n * 2;\n  return m;\n};\n",
            "a.test.js": "const {test} = require('node:test'), assert = require('assert'), a = require('./a');\n"
            "test('zero', () => assert.equal(a.twice(0), 0));\ntest('two', () => assert.equal(a.twice(2), 4));\n",
        },
        "sed -i 's/throw[^;]*;/return {};/' a.js",
    ),
    "go": (
        "go test -vet=off ./...",
        {
            "go.mod": "module code.example/a\n\ngo 1.20\n",
            "a.go": 'package a\n\nimport "math"\n\n'
            "func Twice(n float64) float64 {\n\tm := math.Abs(n)\n\treturn m * 2\n}\n",
            "a_test.go": 'package a\n\nimport "testing"\n\n'
            "func TestZero(t *testing.T) { if Twice(0) != 0 { t.Fail() } }\n"
            "func TestTwo(t *testing.T) { if Twice(2) != 4 { t.Fail() } }\n",
        },
        "sed -i 's/panic(.*)/return {}/' a.go",
    ),
    "rust": (
        "cargo test --offline --lib",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn twice(n: u8) -> u8 {\n    let m = n * 2;\n    m\n}\n"
            "#[test]\nfn zero() { assert_eq!(twice(0), 0); }\n#[test]\nfn two() { assert_eq!(twice(2), 4); }\n",
        },
        "sed -i 's/todo!()/{}/' src/lib.rs",
    ),
}


@pytest.mark.heavy
@pytest.mark.parametrize("language", COMPILED)
def test_other_languages_and_a_body_that_passes_only_the_first_test(shop, toolchains, language):
    """Go's stub ends the whole program, so the start commit never shows the second test."""
    command, files, fill = COMPILED[language]
    command = f"{warm_go_cache()} && {command}" if language == "go" else command
    shop.commit("Add twice", files)
    shop.configure(command)
    assert "1 generated task" in (done := generate(shop)).out, done.text
    trials = outcomes(shop, {"right": fill.format("n + n"), "wrong": fill.format("n")}, test_command=command)
    assert {name: trial["outcome"] for name, trial in trials.items()} == {
        "right": "PASS",
        "wrong": "CONTRACT_FAIL",
    }
