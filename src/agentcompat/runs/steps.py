"""The work of a trial, which is the same on this machine and on a cluster's."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agentcompat.activity.counting import count_activity
from agentcompat.agents.attempt import attempt
from agentcompat.agents.preflight import preflight
from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import File
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.agent import Agent
from agentcompat.git.change import change_from_patch
from agentcompat.judge.judge import Judge
from agentcompat.records.attempt import Attempt, Environment
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Verdict
from agentcompat.runs import programs
from agentcompat.runs.external import unchecked
from agentcompat.runs.pricing import TrialCost
from agentcompat.runs.store import write_attempt


@dataclass(frozen=True)
class Assignment:
    """One agent and one task."""

    judge: Judge
    agent: Agent
    files: Mapping[str, File | None]
    """The agent's instruction variant, resolved once."""

    @cached_property
    def digest(self) -> str:
        return digest(self.agent.adapter, self.agent.settings, self.files, self.judge.task.prompt)

    @cached_property
    def program_digest(self) -> str | None:
        return programs.program_digest(self.agent)


def check_agents(assignments: Iterable[Assignment]) -> None:
    with_servers: dict[str, Assignment] = {}
    for each in assignments:
        preflight(each.agent, each.judge.task, each.judge.start, each.files)
        if each.agent.settings.mcp_servers:
            with_servers.setdefault(each.agent.name, each)
    for each in with_servers.values():
        _start_servers(each)


def _start_servers(assignment: Assignment) -> None:
    """Try the agent's MCP servers with `true` as the agent, to find a broken one before anything is spent."""
    agent = assignment.agent
    settings = agent.settings.model_copy(update={"command": ("true",), "program": None, "args": ()})
    idle = replace(agent, adapter="command", settings=settings)
    with temporary_folder() as evidence:
        made = attempt(assignment.judge.tree, idle, evidence, "", assignment.files)
    if made.cause:
        raise InfraError(made.cause, f"agent {agent.name!r}: {made.message}")


def check_judge(judge: Judge, for_agents: bool) -> list[str]:
    """Run the judge's preflight. For a task with no hidden tests or solution, returns the tests that it is to fix."""
    if for_agents:
        judge.tree.environment()  # even with no command to judge by, the sandbox and setup must work
    return judge.preflight()


def make_attempt(
    assignment: Assignment, evidence: Path, cost: TrialCost, expected_program: str | None
) -> Attempt:
    """Returns this try alone. It is also stored here at once, in case the coordinator dies."""
    judge, agent = assignment.judge, assignment.agent
    program = programs.program_digest(agent)  # afresh, since CLIs update themselves
    if program and expected_program and program != expected_program:
        environment = Environment(sandbox=judge.sandbox.name)
        return Attempt(
            environment=environment, failure="INFRA_ERROR", cause="not_installed", message=programs.CHANGED
        )

    def described(made: Attempt) -> Attempt:
        activity = count_activity(made, judge.task.verification.test_command, agent.reports_tool_calls)
        return made.model_copy(update={"program_digest": program, "activity": activity})

    def checkpoint(made: Attempt) -> None:
        with suppress(OSError):  # the coordinator will try again
            write_attempt(evidence, cost.record(described(made) if made.patch else made))

    return described(attempt(judge.tree, agent, evidence, judge.task.prompt, assignment.files, checkpoint))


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
    return judge.judge(
        change, evidence=evidence, final_message=final_message, by_agent=by_agent, transcript=transcript
    )


def describe_attempt(judge: Judge, patch: Path | None, ignored: tuple[str, ...]) -> Verdict:
    """The work of an agent that crashed or ran out of time is kept and listed, but not judged."""
    return unchecked(judge, change_from_patch(judge.start, patch.read_bytes() if patch else b"", ignored))


def compare(judge: Judge, baseline: Trial, candidate: Trial, evidence: Path) -> Behaviour:
    from agentcompat.judge.behaviour import compare_behaviour

    return compare_behaviour(judge, baseline, candidate, evidence)
