"""Reading the manual's examples, and a project to try the README's commands on."""

import json
import os
import re
import shlex

import pytest

from tests.support.components import CHECKOUT
from tests.support.repos import commit, make_repo, write

PAGES = {path.name: path for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md")))}

FIX = "sed -i 's/a - b/a + b/' calc.py; echo done > notes.txt"
CODEX = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    {"type": "turn.completed"},
]
CLAUDE = [{"type": "result", "subtype": "success", "is_error": False, "result": "Done."}]
TESTS = "import unittest\n\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n"
TESTS += "    def test_zero(self):\n        self.assertEqual(add(1, 0), 1)\n"
SUM_TEST = "\n    def test_sum(self):\n        self.assertEqual(add(1, 2), 3)\n"


def blocks(page, languages):
    """The page's code blocks in these languages, such as `console|yaml`."""
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```", PAGES[page].read_text())


def example(name):
    return (CHECKOUT / "examples" / name).read_text()


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(re.sub(" (&|> .*)$", "", line), comments=True)[1:]
        for line in lines
        if line.startswith("agentcompat ")
    ]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository whose history holds one task, with stand-ins for two agents' programs."""
    for name, events in (("codex", CODEX), ("claude", CLAUDE)):
        printed = "\n".join(map(json.dumps, events))
        script = (
            f"#!/bin/sh\n[ \"$1\" != --version ] || exec echo 1.0.0\n{FIX}\ncat <<'END'\n{printed}\nEND\n"
        )
        write(tmp_path, {f"bin/{name}": script})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CODEX_API_KEY", "sk-not-a-real-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-not-a-real-key")
    monkeypatch.setenv("BROWSER", "true")
    files = {
        ".gitignore": "__pycache__/\n",
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_calc.py": TESTS,
    }
    repo = make_repo(tmp_path / "project", files)
    fixed = {"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": TESTS + SUM_TEST}
    commit(
        repo,
        fixed,
        "Make add return the sum of its two arguments\n\nIt subtracted the second from the first.",
    )
    monkeypatch.chdir(repo)
    return repo
