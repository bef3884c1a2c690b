"""The work of a trial, which is the same on this machine and on a cluster's."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from agentcompat.activity.counting import count_activity
from agentcompat.agents.attempt import attempt
from agentcompat.agents.preflight import preflight
from agentcompat.agents.program import find_program
from agentcompat.agents.registry import adapter_for
from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import File, cache_folder
from agentcompat.common.limits import MIB
from agentcompat.config.agent import Agent
from agentcompat.git.change import change_from_patch
from agentcompat.judge.judge import Judge
from agentcompat.records.attempt import Attempt
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Verdict
from agentcompat.runs.external import unchecked


@dataclass(frozen=True)
class Assignment:
    """An agent, set to one task."""

    judge: Judge
    agent: Agent
    files: Mapping[str, File | None]
    """The agent's instruction variant, resolved once."""

    @cached_property
    def digest(self) -> str:
        return digest(self.agent.adapter, self.agent.settings, self.files, self.judge.task.prompt)

    @cached_property
    def program_digest(self) -> str | None:
        """Of the program as this machine has it, if it does."""
        try:
            program = find_program(adapter_for(self.agent))
        except InfraError:
            return None
        main = program.script or Path(program.argv[0]).resolve()
        # An npm package's launcher need not change with its version.
        manifests = [folder / "package.json" for folder in main.parents if "node_modules" in folder.parts]
        return digest([_fingerprint(file) for file in (main, *manifests) if os.access(file, os.R_OK)])[:16]


def check_agents(assignments: Iterable[Assignment]) -> None:
    with_servers: dict[str, Assignment] = {}
    for each in assignments:
        preflight(each.agent, each.judge.task, each.judge.start, each.files)
        if each.agent.settings.mcp_servers:
            with_servers.setdefault(each.agent.name, each)
    for each in with_servers.values():
        _start_servers(each)


def _start_servers(assignment: Assignment) -> None:
    """With a program that does nothing in the agent's place, so that a broken server costs no other agent's trials."""
    agent = assignment.agent
    settings = agent.settings.model_copy(update={"command": ("true",), "program": None, "args": ()})
    idle = replace(agent, adapter="command", settings=settings)
    with TemporaryDirectory(prefix="agentcompat-") as evidence:
        made = attempt(assignment.judge.tree, idle, Path(evidence), "", assignment.files)
    if made.cause:
        raise InfraError(made.cause, f"agent {agent.name!r}: {made.message}")


def check_judge(judge: Judge, for_agents: bool) -> None:
    if for_agents:
        judge.tree.environment()  # even with no command to judge by, the sandbox and setup must work
    judge.preflight()


def make_attempt(assignment: Assignment, evidence: Path) -> Attempt:
    judge = assignment.judge
    evidence.mkdir(parents=True, exist_ok=True)
    made = attempt(judge.tree, assignment.agent, evidence, judge.task.prompt, files=assignment.files)
    activity = count_activity(made, judge.task.verification.test_command, assignment.agent.reports_tool_calls)
    made = made.model_copy(update={"program_digest": assignment.program_digest, "activity": activity})
    if made.failure and (full := _full_disk(evidence)):
        return made.model_copy(
            update={"failure": "INFRA_ERROR", "cause": full.cause, "message": full.message}
        )
    return made


def judge_attempt(
    judge: Judge,
    patch: Path,
    ignored: tuple[str, ...],
    final_message: str | None,
    by_agent: bool,
    transcript: Path | None,
) -> Verdict:
    evidence = patch.with_name("judge")
    shutil.rmtree(evidence, ignore_errors=True)  # an earlier judging may have been cut short
    change = change_from_patch(judge.start, patch.read_bytes(), ignored)
    verdict = judge.judge(
        change, evidence=evidence, final_message=final_message, by_agent=by_agent, transcript=transcript
    )
    if not verdict.passed and verdict.commands and (full := _full_disk(patch.parent)):
        raise full
    return verdict


def describe_attempt(judge: Judge, patch: Path | None, ignored: tuple[str, ...]) -> Verdict:
    """The work of an agent that crashed or ran out of time is kept and listed, but not judged."""
    return unchecked(judge, change_from_patch(judge.start, patch.read_bytes() if patch else b"", ignored))


def compare(judge: Judge, baseline: Trial, candidate: Trial, evidence: Path) -> Behaviour:
    from agentcompat.judge.behaviour import compare_behaviour

    return compare_behaviour(judge, baseline, candidate, evidence)


def _fingerprint(file: Path) -> tuple[int, bytes]:
    with file.open("rb") as stream:
        return file.stat().st_size, stream.read(MIB)  # some CLIs are one binary of hundreds of megabytes


def _full_disk(evidence: Path) -> InfraError | None:
    """Anything fails on a full disk, and that says nothing about the agent."""
    for folder in (evidence, cache_folder()):
        if folder.exists() and shutil.disk_usage(folder).free < MIB:
            return InfraError("sandbox", f"the disk that holds {folder} is full; free some space")
    return None
