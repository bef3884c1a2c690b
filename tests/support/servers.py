"""A small task with secrets in it, and the servers as real processes."""

import hmac
import json
import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.support.repos import make_repo, write
from tests.support.scenarios import write_scenario

AGENTCOMPAT = str(Path(sys.executable).with_name("agentcompat"))
SECRET = "secret-for-tests"
HIDDEN = "zebra"
"""In every text that an agent must not see."""

BROKEN = "def total(prices):\n    return max(prices)\n"
FIXED = BROKEN.replace("max", "sum")
WRONG = BROKEN.replace("max", "min")
PROMPT = "Totals are wrong. Fix them."
_TEST = "import unittest\nfrom shop import total\n\n\nclass T(unittest.TestCase):\n    def test_{}(self):\n        {}\n"
SOURCES = {"shop.py": BROKEN, "test_shop.py": _TEST.format("one", "self.assertEqual(total([2]), 2)")}
SECRETS = {
    "hidden/check.txt": _TEST.format(HIDDEN, f"self.assertEqual(total([1, 2]), 3, '{HIDDEN} failure')"),
    "hidden/rubric.yaml": yaml.safe_dump(
        {
            "pass_mark": 0.7,
            "criteria": [
                {"id": f"{HIDDEN}-fixed", "description": HIDDEN, "check": "acceptance", "weight": 3},
                {"id": f"{HIDDEN}-named", "diagnosis": {"files": ["shop.py"]}},
            ],
        }
    ),
}
TASK = {
    "prompt": PROMPT,
    "acceptance": {
        "files": {"test_more.py": "hidden/check.txt"},
        "command": "python3 -m unittest test_more",
    },
    "rubric": "hidden/rubric.yaml",
}
CONTRACT = {
    "verification": {"test_command": "python3 -m unittest test_shop"},
    "rules": {"forbidden_paths": ["ci/**"]},
}


def committed_project(folder, files=(), task=TASK, **settings):
    """A repository that holds its own contract, task and hidden tests. The task is `total`."""
    contract = {**CONTRACT, "tasks": ["task.yaml"], **settings}
    own = {
        "agent-contract.yaml": yaml.safe_dump(contract),
        "task.yaml": yaml.safe_dump({"name": "total", **task}),
    }
    return make_repo(folder, {**SOURCES, **SECRETS, **own, **dict(files)}) / "agent-contract.yaml"


def scenario_project(folder, name="shop", task=TASK, **settings):
    contract = {**CONTRACT, "tasks": [f"{name}.yaml"], **settings}
    write(folder, {**SECRETS, "agent-contract.yaml": yaml.safe_dump(contract)})
    commits = {**SOURCES, "shop.py": FIXED}, {"shop.py": BROKEN}
    write_scenario(
        folder, *commits, name=name, task=task, seeded_bug=f"The {HIDDEN} did it.", description=HIDDEN
    )
    return folder / "agent-contract.yaml"


def stored_trials(contract):
    files = sorted(contract.parent.glob(".agentcompat/runs/*/trials/*/*/*/trial.json"))
    return [json.loads(file.read_bytes()) for file in files]


def eventually(condition, failure="it never happened"):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, failure
        time.sleep(0.05)
    return found


@contextmanager
def served(command, contract, *options, port=0, **variables):
    """The process, with its `url` and `log`."""
    log = contract.with_name(f"{uuid.uuid4().hex}.log")
    argv = [AGENTCOMPAT, command, "--contract", contract, "--port", str(port), *options]
    with log.open("wb") as output:
        environment = os.environ | {"AGENTCOMPAT_WEBHOOK_SECRET": SECRET} | variables
        process = subprocess.Popen(argv, env=environment, stdout=output, stderr=output)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"listening on (\S+)\n", log.read_text())

    try:
        process.url, process.log = eventually(address)[1], log
        yield process
    finally:
        process.terminate()
        process.wait()


def signed(kind, body, delivery=None, secret=SECRET):
    """A delivery's headers."""
    return {
        "X-GitHub-Event": kind,
        "X-GitHub-Delivery": delivery or str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
    }
