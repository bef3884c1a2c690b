"""Activity counted from the logs of real Claude Code and Codex attempts, against what else is known of them.

The logs are the first attempts under `results/` in fastxyz/SWE-bench (MIT), each beside the patch that it led to.
Their prompt forbade running tests, so any run of the tests that is counted is a false one.
"""

import gzip
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentcompat.activity.claims import success_claim
from agentcompat.activity.commands import SuiteCommands
from agentcompat.activity.counting import count_calls
from agentcompat.activity.tool_calls import tool_calls
from agentcompat.git.patch_files import split_patch
from agentcompat.records.attempt import Step
from benchmarks.harness import Row, call, real_repository

LOG = "transcripts/baseline.jsonl.gz"
PATCH = "solutions/solution_baseline.patch"


@dataclass
class Log:
    """A CLI's saved session, in the steps that its adapter makes of the same events."""

    cli: str = "Claude Code"
    steps: list[Step] = field(default_factory=list)
    applied_edits: int = 0
    """By the CLI's own record, which the counting never sees."""
    last_words: str = ""

    def add(self, event: dict[str, Any]) -> None:
        if "payload" in event:
            self.cli = "Codex"
            self._add_codex(event["payload"])
            return
        result = event.get("toolUseResult")
        self.applied_edits += isinstance(result, dict) and "structuredPatch" in result
        content = event.get("message", {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                self._call(block["name"], block["id"], block["input"])
            elif block["type"] == "tool_result":
                self._result(block["tool_use_id"], str(block["content"]), block.get("is_error", False))
            elif block["type"] == "text" and event["type"] == "assistant":
                self.last_words = block["text"]

    def _add_codex(self, item: dict[str, Any]) -> None:
        match item.get("type"), item.get("name"):
            case "function_call", "exec_command":
                self._call("shell", item["call_id"], {"command": json.loads(item["arguments"])["cmd"]})
            case "custom_tool_call", "apply_patch":
                self._call("apply_patch", item["call_id"], {"input": item["input"]})
            case "function_call_output" | "custom_tool_call_output", _:
                output = str(item["output"])
                status = re.search(r"(?:exited with code|^Exit code:) (-?\d+)", output[:200])
                self._result(item["call_id"], output, not status or status[1] != "0")
            case "patch_apply_end", _:
                self.applied_edits += item["success"]
            case "task_complete", _:
                self.last_words = item["last_agent_message"] or ""

    def _call(self, tool: str, call_id: str, arguments: dict[str, Any]) -> None:
        self.steps.append(Step(kind="tool_call", tool=tool, call_id=call_id, arguments=arguments))

    def _result(self, call_id: str, text: str, failed: bool) -> None:
        self.steps.append(Step(kind="tool_result", call_id=call_id, text=text[-2000:], failed=failed))


def attempts(repo: Path) -> Iterator[tuple[str, Log, bytes]]:
    def read(path: str) -> bytes:
        return subprocess.check_output(["git", "show", f"HEAD:{path}"], cwd=repo)

    paths = set(call("git", "ls-tree", "-r", "--name-only", "HEAD", "results", cwd=repo).splitlines())
    for folder in sorted(path.removesuffix(LOG) for path in paths if path.endswith(LOG)):
        # The runs named "test" tried out their harness, and saved its operator's session instead.
        if folder + PATCH in paths and "-test-" not in folder:
            log = Log()
            for line in gzip.decompress(read(folder + LOG)).splitlines():
                log.add(json.loads(line))
                if log.cli == "Codex" and log.last_words:  # a second turn follows, which led to another patch
                    break
            yield folder, log, read(folder + PATCH)


def findings(log: Log, patch: bytes) -> dict[str, int]:
    calls = tool_calls(log.steps)
    patched = [file.path for file in split_patch(patch)]
    activity = count_calls(calls, SuiteCommands(()), {part for path in patched for part in path.split("/")})
    edited = [path for each in calls for act in each.actions if act.kind == "edit" for path in act.paths]
    by_shell = sum(any(act.kind == "edit" for act in each.actions) for each in calls if each.line)
    return {
        "attempts": 1,
        "tool calls": len(calls),
        "calls that are no read, search or edit": sum(
            all(act.kind == "run" for act in each.actions) for each in calls
        ),
        "attempts whose edits differ from the CLI's record": activity.edits != log.applied_edits + by_shell,
        "files in the patches": len(patched),
        "files that no counted edit names": sum(
            not any(name.endswith(path) for name in edited) for path in patched
        ),
        "attempts said to have run the tests": bool(activity.ran_tests),
        "failed commands": activity.failed_commands or 0,
        "attempts said to claim success": bool(success_claim(log.last_words)),
    }


def measure() -> Iterator[Row]:
    if not (repo := real_repository("fastxyz+SWE-bench")):
        return
    totals: Counter[tuple[str, str]] = Counter()
    for _, log, patch in attempts(repo):
        totals.update({(log.cli, what): count for what, count in findings(log, patch).items()})
    for (cli, what), count in totals.items():
        yield Row(f"{cli}: {what}", count, unit="")
