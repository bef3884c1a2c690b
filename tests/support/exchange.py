"""A small Python project with a bug, and the SWE-bench instance that fixes it."""

import json

from tests.support.quick_pytest import QUICK_PYTEST
from tests.support.repos import git, make_repo, write

BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
OLD_TESTS = "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n"
NEW_TEST = "\n\ndef test_sum():\n    assert add(1, 2) == 3\n"
# Its name begins the real test's name, so leaving it out by prefix would lose that one too.
BROKEN_TEST = "\n\ndef test_su():\n    assert 'network' == 'here'\n"
CONTRACT = (
    f"verification: {{test_command: python -m pytest -q, env: {json.dumps(QUICK_PYTEST)}}}\n"
    "tasks: [tasks/*/task.yaml]\n"
)


class Calculator:
    def __init__(self, folder):
        files = {"calc.py": BUGGY, "tests/test_calc.py": OLD_TESTS, "agent-contract.yaml": CONTRACT}
        self.folder = make_repo(folder / "calc", files)
        self.commit = git(self.folder, "rev-parse", "HEAD")
        self.gold = self.patch({"calc.py": FIXED})

    def patch(self, files):
        write(self.folder, files)
        git(self.folder, "add", "--", *files)
        patch = git(self.folder, "diff", "--cached", "--binary") + "\n"
        git(self.folder, "reset", "-q", "--hard")
        return patch

    def instance(self, tests=NEW_TEST, **keys):
        return {
            "instance_id": "acme__calc-1",
            "repo": "acme/calc",
            "base_commit": self.commit,
            "problem_statement": "add() subtracts.\r\nÇa devrait additionner.\u2028Really.",
            "patch": self.gold,
            "test_patch": self.patch({"tests/test_calc.py": OLD_TESTS + tests}),
            "FAIL_TO_PASS": '["tests/test_calc.py::test_sum"]',
            "PASS_TO_PASS": '["tests/test_calc.py::test_zero"]',
            "version": 1.0,
        } | keys

    def file(self, *rows):
        path = self.folder.parent / "rows.jsonl"
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        return path

    def imported(self, cli, *rows):
        done = cli(
            "import", self.file(*rows or [self.instance()]), "--out", "tasks", "--no-verify", cwd=self.folder
        )
        assert done.status == 0, done.text
        return self


def prediction(model, patch, instance_id="acme__calc-1"):
    return {"instance_id": instance_id, "model_name_or_path": model, "model_patch": patch}
