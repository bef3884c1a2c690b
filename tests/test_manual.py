"""The manual's commands run, its files validate, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil

import pytest
import typer

from agentcompat.cli import main
from agentcompat.common.errors import ConfigError
from agentcompat.config.agent import AgentSettings
from agentcompat.config.contract import ContractFile
from agentcompat.config.document import read_document
from agentcompat.config.rubric import Rubric
from agentcompat.config.scenario import Scenario
from agentcompat.config.task import TaskFile
from tests.support.components import CHECKOUT
from tests.support.repos import commit, git, make_repo, write

PAGES = {path.name: path for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md")))}

# These need a forge, a cluster, a client or other people's data. They are parsed here, and run by their own tests.
ELSEWHERE = re.compile(r"--scheduler|--webhook|--org|^(webhook|timeline|mcp|reset|import) |shard1")
IN_PLACE_OF = {"builtin:*": "builtin:failing-import", "/tmp/try": "try", "20260301-120000-1a2b3c": "earlier"}

FIX = "sed -i 's/a - b/a + b/' calc.py; echo done > notes.txt"
CODEX = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
    {"type": "turn.completed"},
]
CLAUDE = [{"type": "result", "subtype": "success", "is_error": False, "result": "Done."}]
TESTS = "import unittest\n\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n"
TESTS += "    def test_zero(self):\n        self.assertEqual(add(1, 0), 1)\n"
SUM_TEST = "\n    def test_sum(self):\n        self.assertEqual(add(1, 2), 3)\n"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page].read_text())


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


def already_in_use(repo, cli):
    """A contract, a task and a stored run, under the names that the manual uses."""
    contract = {
        "candidates": ["claude", "codex"],
        "agents": {"newest": {"use": "claude"}},
        "verification": {"test_command": "python -m unittest"},
        "tasks": ["tasks/*/task.yaml", "builtin:stale-cache"],
    }
    task = {
        "name": "fix-cache",
        "prompt": "Make add return the sum.",
        "commit": git(repo, "rev-parse", "HEAD~"),
        "acceptance": {"files": {"test_calc.py": "hidden.py"}},
        "solution": "solution.patch",
    }
    files = {"task.yaml": json.dumps(task), "hidden.py": TESTS + SUM_TEST}
    write(repo / "tasks/fix", files | {"solution.patch": git(repo, "diff", "HEAD~", "calc.py") + "\n"})
    write(repo, {"agent-contract.yaml": json.dumps(contract)})
    shutil.copytree(CHECKOUT / "scenarios", repo / "scenarios")
    shutil.copy(CHECKOUT / "scenarios/failing-import.yaml", repo / "scenario.yaml")
    assert cli("run", "--task", "fix-cache", "--candidate", "newest", "--trials", 6).status == 0
    shutil.copytree(next(repo.glob(".agentcompat/runs/2*")), repo / "earlier")
    shutil.copytree(repo / ".agentcompat", repo / "downloaded")
    assert cli("regrade", "latest").status == 0


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_of_a_page_run_in_order(page, project, cli):
    runnable = [words for words in commands(page) if not ELSEWHERE.search(" ".join(words) + " ")]
    if runnable and runnable[0][0] != "init" and page != "webhook.md":
        already_in_use(project, cli)
    for words in commands(page):
        if words in runnable and page != "webhook.md":
            folder = project.parent if "builtin:*" in words else project
            done = cli(*(IN_PLACE_OF.get(word, word) for word in words), cwd=folder)
            assert done.status in (0, 1), f"{shlex.join(words)}\n{done.text}"
        else:
            program = typer.main.get_command(main.build_application("agentcompat", "", words[:1]))
            assert program.commands[words[0]].make_context(words[0], words[1:]).params


def test_the_python_api_example_runs(project, cli, capfd):
    already_in_use(project, cli)
    (example,) = blocks("python-api.md", "python")
    exec(example, {})
    printed = capfd.readouterr().out
    assert "codex fix-cache PASS []" in printed
    assert printed.splitlines()[-1] in ("PASS", "FAIL")


@pytest.mark.parametrize(
    "text",
    [
        text
        for page in PAGES
        for text in blocks(page, "yaml")
        if not re.search(r"(?m)^(on|jobs|repos|- uses):|script:|\A#.*\n\Z", text)
    ],
    ids=lambda text: text[:24],
)
def test_each_yaml_example_is_one_of_our_files_or_a_part_of_one(text, tmp_path):
    write(tmp_path, {"example.yaml": text})
    complaints = []
    for model in (ContractFile, TaskFile, Scenario, Rubric, AgentSettings):
        try:
            read_document(tmp_path / "example.yaml").validate(model)
            return
        except ConfigError as error:
            complaints.append(str(error))
    pytest.fail(min(complaints, key=len))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub("`.*?`", "", PAGES[page].read_text())):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
