"""The search for a proven contract, in the real sandbox. These candidates install nothing."""

import pytest

from agentcompat.authoring.first_contract import Draft, contract_text
from agentcompat.authoring.proving.parts import source_parts
from agentcompat.authoring.proving.search import ContractSearch
from agentcompat.ecosystems.project import Project
from agentcompat.git.start import capture
from agentcompat.sandbox.choose import choose_sandbox
from tests.support.repos import make_repo

UNITTEST = "python -m unittest"
SHOP = {".gitignore": "__pycache__\n", "shop.py": "PRICE = 1\n"}


def suite(*bodies, imports="shop"):
    tests = "".join(f"    def test_{number}(self): {body}\n" for number, body in enumerate(bodies))
    return f"import unittest, {imports}\nclass T(unittest.TestCase):\n{tests}"


def candidate(test, **fields):
    return Project(folder="", language="python", summary="", tests=(test,), image="", **fields)


@pytest.fixture
def search(tmp_path):
    def best(files, *candidates):
        repo = make_repo(tmp_path, files)
        agents = {"baseline": None, "candidates": (), "without_login": ()}
        draft = Draft(
            name="a", repo=None, projects=(), in_container=False, tasks_folder="t", tasks=0, **agents
        )
        return ContractSearch(
            draft=draft,
            file=repo / "agent-contract.yaml",
            start=capture(str(repo)),
            sandbox=choose_sandbox("auto"),
            notice=print,
        ).best([candidates], "")

    return best


def test_the_first_candidate_that_notices_broken_code_is_kept(search):
    files = SHOP | {"test_shop.py": suite("pass", "self.fail()")}
    stale = candidate(f"echo > shop.py && {UNITTEST}")
    draft = search(files, candidate("missing-runner"), stale, candidate(UNITTEST), candidate("exit 7"))
    assert draft.projects[0].tests == (UNITTEST,)
    assert draft.proof.summary == "Proven: 1 test passes, and breaking shop.py is noticed."
    assert "  known_failures:\n    - test_shop.T.test_1\n" in contract_text(draft)


@pytest.mark.parametrize(
    ("setup", "trouble"),
    [("cp shop.py built.py", ""), ("echo > built.py", "Nothing fails when shop.py is broken.")],
)
def test_code_that_reaches_the_tests_through_setup_is_noticed_as_the_judge_would(search, setup, trouble):
    files = SHOP | {".gitignore": "__pycache__\nbuilt.py\n", "test_a.py": suite("pass", imports="built")}
    assert search(files, candidate(UNITTEST, setup=(setup,))).proof.trouble == trouble


def test_tests_in_a_file_of_no_known_language_count(search):
    files = SHOP | {"README.md": ">>> import shop\n>>> shop.PRICE\n1\n"}
    draft = search(files, candidate("python -m pytest -q --doctest-glob=README.md"))
    assert draft.proof.summary == "Proven: 1 test passes, and breaking shop.py is noticed."


@pytest.mark.parametrize(
    ("files", "command", "trouble"),
    [
        ({"test_a.py": suite("pass", imports="os")}, UNITTEST, "Nothing fails when shop.py is broken"),
        ({"test_a.py": suite("pass"), "test_b.py": "import absent"}, UNITTEST, "No module named 'absent'"),
        ({"test_a.py": suite("pass", "1 / 0", "1 / 0")}, UNITTEST, "2 of 3 tests fail"),
        ({"test_a.py": suite("pass", *["self.skipTest('no db')"] * 2)}, UNITTEST, "2 of 3 tests are skipped"),
        ({"test_a.py": suite("pass")}, f"{UNITTEST} && test ! -e agent-contract.yaml", "exited with"),
        (
            {"test_a.py": suite("pass"), "b/setup.py": "", "b/b.py": "B = 1", "b/test_b.py": suite("pass")},
            UNITTEST,
            "No command runs b/test_b.py",
        ),
    ],
)
def test_what_is_not_proven_says_why(search, files, command, trouble):
    draft = search(SHOP | files, candidate(command))
    assert trouble in draft.proof.trouble
    assert "\n# Unproven" in contract_text(draft)
    assert "known_failures" not in contract_text(draft)


def test_the_best_guess_is_the_one_that_got_furthest_and_the_others_are_named(search):
    files = SHOP | {"test_a.py": suite("pass", imports="os")}
    draft = search(files, candidate("true", setup=("echo no index >&2; exit 3",)), candidate(UNITTEST))
    assert draft.projects[0].tests == (UNITTEST,)
    [rejected] = draft.proof.rejected
    assert "\nno index\n" in rejected


def test_a_language_with_no_tests_is_named_and_does_not_stand_in_the_way(search):
    draft = search(SHOP | {"test_a.py": suite("pass"), "static/app.js": "go()"}, candidate(UNITTEST))
    assert (draft.proof.trouble, draft.proof.unnoticed) == ("", ("static/app.js",))


def test_only_product_code_is_broken_and_an_extension_must_be_noticed(tmp_path):
    aside = [
        "setup.py",
        "conftest.py",
        "docs/conf.py",
        "tests/data.py",
        "web/vite.config.ts",
        "web/a.d.ts",
        "run.sh",
    ]
    files = dict.fromkeys(aside, "long " * 9) | {"web/package.json": "{}", "web/src/a.ts": "a"}
    files |= {"pkg/__init__.py": "a", "pkg/empty.py": "\n", "pkg/_large.py": "long", "pkg/_c.c": "c"}
    parts = source_parts(capture(str(make_repo(tmp_path, files))).tree)
    assert {part.sources: part.must_be_noticed for part in parts} == {
        ("pkg/_large.py", "pkg/__init__.py"): True,
        ("pkg/_c.c",): True,
        ("web/src/a.ts",): False,
    }
