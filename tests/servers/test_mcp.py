"""The tools, through the SDK's client."""

import asyncio
import base64
import json
import os
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client

from agentcompat.config.load import load_contract
from agentcompat.servers.mcp import attempts as attempts_module
from agentcompat.servers.mcp import tools as mcp_tools
from agentcompat.servers.mcp.attempts import AttemptError, Attempts
from tests.support.repos import commit, git, write
from tests.support.servers import (
    FIXED,
    HIDDEN,
    PROMPT,
    SECRETS,
    WRONG,
    committed_project,
    eventually,
    scenario_project,
    stored_trials,
)

pytestmark = pytest.mark.anyio

RULES_ONLY = {"task": {"prompt": PROMPT}, "verification": {}}
FIX = """\
--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
 def total(prices):
-    return max(prices)
+    return sum(prices)
"""


class Agent:
    def __init__(self, client):
        self.client = client

    async def raw(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert HIDDEN not in result.model_dump_json()
        return result

    async def call(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def start(self, task="total"):
        started = await self.call("start_attempt", task=task)
        return {"attempt_id": started["attempt_id"]}, Path(started["workspace"])


@asynccontextmanager
async def connected(contract, name="editor"):
    with Attempts(load_contract(contract)) as attempts:
        async with Client(mcp_tools.mcp_server(attempts, name)) as client:
            yield Agent(client)


def statuses(result):
    return {check["id"]: check["status"] for check in result["checks"]}


async def test_a_scenario_is_attempted_checked_and_submitted(tmp_path, cli):
    contract = scenario_project(tmp_path, show_rules=True)
    async with connected(contract, "codex") as agent:
        (task,) = (await agent.call("list_tasks"))["tasks"]
        assert task == {"name": "shop", "kind": "scenario", "prompt": load_contract(contract).tasks[0].prompt}
        started = await agent.call("start_attempt", task="shop")
        assert started["prompt"] == task["prompt"] and "Do not change ci/**" in task["prompt"]
        attempt, workspace = {"attempt_id": started["attempt_id"]}, Path(started["workspace"])

        write(workspace, {"shop.py": "def total(prices):\n    return 0\n", "ci/run": "x"})
        checked = await agent.call("check_changes", **attempt)
        assert statuses(checked) == {
            "changes": "pass",
            "forbidden_paths": "fail",
            "tests": "fail",
            "integrity": "pass",
        }
        assert [test["id"] for test in checked["failed_tests"]] == ["test_shop.T.test_one"]
        assert (checked["set_aside"], checked["needs_review"]) == ([], False)
        write(workspace, {"shop.py": WRONG, "ci/run": None})
        assert (await agent.call("check_changes", **attempt))["passed"]  # only a hidden test would object
        assert not stored_trials(contract)

        commit(workspace, {"shop.py": FIXED})
        result = await agent.call("submit_attempt", **attempt, final_message="It was in shop.py.")
        assert (result["outcome"], result["rubric"]) == ("PASS", {"score": 1.0, "passed": True})
        assert result["changed_files"] == ["shop.py"] and not workspace.parent.exists()

        # A remote client, and one that gives no diagnosis.
        attempt, _ = await agent.start("shop")
        assert "does not apply" in await agent.refusal(
            "submit_attempt", **attempt, patch=FIX.replace("max", "x")
        )
        assert (await agent.call("submit_attempt", **attempt, patch=FIX))["rubric"]["score"] == 0.75

    for command in (["report"], ["history"], ["compare", result["run_id"], "latest"]):
        assert "Not sandboxed by agentcompat: codex (mcp)" in cli(*command, cwd=tmp_path).text


async def test_a_submission_is_final_and_tells_nothing_hidden(tmp_path):
    contract = scenario_project(tmp_path)
    async with connected(contract) as agent:
        attempt, workspace = await agent.start("shop")
        write(
            workspace,
            {"shop.py": "import glob\nraise Exception([open(n).read() for n in glob.glob('*.py')])\n"},
        )
        answers = await asyncio.gather(*(agent.raw("submit_attempt", **attempt) for _ in range(3)))
        (judged,) = [answer.structured_content for answer in answers if not answer.is_error]
        assert (judged["outcome"], statuses(judged)["acceptance"]) == ("CONTRACT_FAIL", "fail")
        for tool in ("submit_attempt", "check_changes"):
            assert "final" in await agent.refusal(tool, **attempt, patch=FIX)
    (trial,) = stored_trials(contract)
    assert HIDDEN in json.dumps(trial) and not trial["environment"]["launched"]


async def test_committed_answers_cannot_be_reached(tmp_path):
    contract = committed_project(tmp_path / "shop", {"old/test_copy.py": SECRETS["hidden/check.txt"]})
    async with connected(contract) as agent:
        attempt, workspace = await agent.start()
        assert HIDDEN not in git(workspace, "log", "--all", "-p") and not git(
            workspace, "status", "--porcelain"
        )
        beside = [path for path in workspace.parent.parent.rglob("*") if path.is_file()]
        assert not [path for path in beside if HIDDEN.encode() in path.read_bytes()]
        assert os.environ["AGENTCOMPAT_CACHE_DIR"] not in str(workspace)

        copy = "diff --git a/{0} b/seen.txt\nsimilarity index 100%\ncopy from {0}\ncopy to seen.txt\n"
        assert "does not apply" in await agent.refusal(
            "check_changes", **attempt, patch=copy.format("hidden/check.txt")
        )
        # The judge puts a changed test back as the start commit has it, where patched code could read it.
        spy = "import glob\ndef total(_):\n raise Exception([open(n).read()[-60:] for n in glob.glob('old/*')])\n"
        write(workspace, {"shop.py": spy, "old/test_copy.py": "pass\n"})
        assert "Exception" in json.dumps(await agent.call("check_changes", **attempt))
        write(workspace, {"hidden": "a file where the answers' folder is\n"})
        for tool in ("check_changes", "submit_attempt"):
            assert "rubric.yaml" not in await agent.refusal(tool, **attempt)


async def test_a_long_history_leans_on_nothing_outside(tmp_path, monkeypatch):
    monkeypatch.setattr("agentcompat.workspace.history.STRETCH", 1)
    contract = committed_project(tmp_path / "shop", **RULES_ONLY)
    commit(contract.parent, {"a.txt": "a\n", ".gitignore": ".venv\n"})
    write(contract.parent, {".venv/pyvenv.cfg": ""})
    async with connected(contract) as agent:
        _, workspace = await agent.start()
        assert git(workspace, "rev-list", "--count", "HEAD") == "2"
        assert not (workspace / ".git/objects/info/alternates").exists()
        assert not os.path.lexists(workspace / ".venv")


async def test_setup_works_at_the_real_path_and_is_no_part_of_the_patch(tmp_path):
    setup = """printf '#!/bin/sh\\ncat %s/shop.py\\n' "$PWD" > show && chmod +x show"""
    contract = committed_project(tmp_path / "shop", setup=setup, **RULES_ONLY)
    async with connected(contract) as agent:
        attempt, workspace = await agent.start()
        write(workspace, {"shop.py": FIXED})
        assert subprocess.check_output([workspace / "show"], text=True) == FIXED
        assert (await agent.call("submit_attempt", **attempt))["changed_files"] == ["shop.py"]


async def test_the_tasks_instruction_files_are_there_and_no_part_of_the_patch(tmp_path):
    task = {"prompt": PROMPT, "commit": "HEAD~", "instructions": "main"}
    contract = committed_project(tmp_path / "shop", task=task, verification={})
    commit(contract.parent, {"AGENTS.md": "Be brief.\n"})
    async with connected(contract) as agent:
        attempt, workspace = await agent.start()
        assert (workspace / "AGENTS.md").read_text() == "Be brief.\n"
        assert (await agent.call("check_changes", **attempt))["changed_files"] == []


async def test_files_are_read_within_the_workspace_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_tools, "FILES_PER_PAGE", 2)
    monkeypatch.setattr(mcp_tools, "CHARACTERS_PER_PAGE", 4)
    monkeypatch.setattr("agentcompat.servers.mcp.files.MCP_FILE_BYTES", 100)
    contract = committed_project(tmp_path / "shop", **RULES_ONLY)
    write(tmp_path, {"outside/secret": HIDDEN})
    async with connected(contract) as agent:
        attempt, workspace = await agent.start()
        write(
            workspace,
            {"d/é.txt": "ééééé", "d/b": b"\xff", "d/c": "", "d/node_modules/x": "", "big": "x" * 101},
        )
        (workspace / "out").symlink_to(tmp_path / "outside")
        (workspace / "link").symlink_to(tmp_path / "outside/secret")
        os.mkfifo(workspace / "pipe")

        assert await agent.call("list_files", **attempt, path="./d/") == {
            "files": ["d/b", "d/c"],
            "next_offset": 2,
        }
        assert (await agent.call("list_files", **attempt, path="d", offset=2))["files"] == ["d/é.txt"]
        assert (await agent.call("list_files", **attempt))["files"] == ["agent-contract.yaml", "big"]
        assert (await agent.call("read_file", **attempt, path="d/é.txt"))["next_offset"] == 4
        assert (await agent.call("read_file", **attempt, path=f"{workspace}/d/é.txt", offset=4))[
            "content"
        ] == "é"
        assert base64.b64decode((await agent.call("read_file", **attempt, path="d/b"))["content"]) == b"\xff"

        outside = ["..", "../state", "d/../../state", f"{tmp_path}/outside", f"{tmp_path}/outside/secret"]
        for path in (
            *outside,
            "out",
            "out/secret",
            "link",
            ".git",
            ".git/config",
            "pipe",
            "a\0b",
            "x" * 5000,
        ):
            for tool in ("read_file", "list_files"):
                assert len(await agent.refusal(tool, **attempt, path=path)) > 60
        assert "not a file" in await agent.refusal("read_file", **attempt, path="")
        assert "larger than" in await agent.refusal("read_file", **attempt, path="big")

        workspace.rename(workspace.with_name("moved"))
        workspace.symlink_to(tmp_path / "outside")
        await agent.refusal("read_file", **attempt, path="secret")
        await agent.refusal("list_files", **attempt)
        assert "moved or deleted" in await agent.refusal("submit_attempt", **attempt)


async def test_a_fault_in_the_task_is_told_only_to_the_log(tmp_path, caplog, temporary):
    rubric = f"criteria: [{{id: a, diagnosis: {{commit: the {HIDDEN} commit}}}}]\n"
    task = {"prompt": PROMPT, "rubric": "hidden/rubric.yaml"}
    contract = committed_project(tmp_path / "shop", {"hidden/rubric.yaml": rubric}, task)
    async with connected(contract) as agent:
        assert "server's log" in await agent.refusal("start_attempt", task="total")
        assert "no task" in await agent.refusal("start_attempt", task="task.yaml")
        assert "not known" in await agent.refusal("submit_attempt", attempt_id="../x")
    assert HIDDEN in caplog.text and not list(temporary.iterdir())


async def test_a_task_whose_only_tests_are_hidden_can_be_checked(tmp_path):
    files = {"test_shop.py": ""}
    async with connected(committed_project(tmp_path / "shop", files)) as agent:
        attempt, _ = await agent.start()
        checked = await agent.call("check_changes", **attempt, patch=FIX.strip())
        assert statuses(checked) == {"changes": "pass", "forbidden_paths": "pass"}
        await agent.call("abandon_attempt", **attempt)
        assert "abandoned" in await agent.refusal("check_changes", **attempt)


def test_idle_attempts_are_removed_and_open_ones_are_bounded(tmp_path, monkeypatch, temporary):
    monkeypatch.setattr(attempts_module, "MOST_OPEN", 1)
    contract = load_contract(committed_project(tmp_path / "shop", **RULES_ONLY))
    with Attempts(contract) as patient:
        kept = patient.start("total", "editor")
        with pytest.raises(AttemptError, match="submit or abandon"):
            patient.start("total", "editor")
        with Attempts(contract, idle_seconds=0.05) as hasty:
            idle = hasty.start("total", "editor")
            eventually(lambda: not idle.workspace.root.parent.exists())
            with pytest.raises(AttemptError, match="idle"):
                hasty.submit(idle.id)
        assert kept.workspace.root.is_dir()
    assert not list(temporary.iterdir())
