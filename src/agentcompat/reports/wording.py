"""What several formats say of a trial or an agent, as plain text that each must still make safe."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.analysis import words
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted, listed
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check, SuiteSummary

if TYPE_CHECKING:
    from agentcompat.analysis.history import Level, Point

EVIDENCE = {
    "per_test_with_canary": "each test's result, checked by a canary",
    "per_test": "each test's result, with no canary to show forged ones",
    "exit_code": "the exit status alone, so lost or forged tests would not be seen",
}
AGENT_HEADINGS = ("agent", "passed", "rate", "95% interval", "mean time", "cost", "per success")
LEVEL_HEADINGS = ("passed", "rate", "95% interval", "per success")
_TAIL_LINES = 12
_TAIL_BYTES = 8192


def title(trial: Trial, numbered: bool) -> str:
    who = trial.task if trial.agent is None else f"{trial.agent} on {trial.task}"
    return f"{who}{f', attempt {trial.attempt}' * numbered}{' (baseline)' * (trial.role == 'baseline')}"


def ending(trial: Trial) -> str:
    """Such as "had no fair chance (auth)"."""
    if trial.stopped == "decided":
        return "was not needed, as the comparison was decided"
    why = trial.cause or trial.stopped or listed(check.id for check in trial.failed_checks)
    return words.OUTCOMES[trial.outcome] + (f" ({why})" if why else "")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


def suite_groups(tests: SuiteSummary) -> dict[str, tuple[str, ...]]:
    groups = {
        "fixed": tests.fixed,
        "broken": tests.broken,
        "lost": tests.lost,
        "flaky": tests.flaky,
        "already failing, and not charged": tests.already_failing,
        "changed inside source files": tests.changed_in_source,
        "left out of the deciding run": tests.left_out,
    }
    return {label: names for label, names in groups.items() if names}


def cautions(trial: Trial) -> list[str]:
    """What the sandbox did to a trial, which may explain its outcome."""
    found = [
        f"limit hit: {command.limit_hit}, by {command.command}"
        for command in trial.commands
        if command.limit_hit
    ]
    if execution := trial.execution:
        if execution.limit_hit:
            found.append(f"limit hit: {execution.limit_hit}, by the agent")
        if execution.refused_hosts:
            found.append(f"refused hosts: {listed(execution.refused_hosts)} (`allow_hosts` lets one in)")
        if execution.output_cut:
            found.append("the agent's output was too long, and was cut")
    return found


def offending_paths(check: Check) -> list[str]:
    """Those that the message leaves unsaid."""
    return [
        f"{path}:{check.lines[path]}" if path in check.lines else path
        for path in check.paths
        if path in check.lines or path not in check.message
    ]


def offenders(check: Check, trial: Trial) -> list[str]:
    """The tests that did not pass, and the offending paths."""
    found = offending_paths(check)
    if trial.tests and check.id in ("tests", "acceptance"):
        found[:0] = [
            f"{test.status} {test.id}" + "".join(f": {line[:200]}" for line in test.message.splitlines()[:1])
            for test in trial.tests.failures
            if test.hidden == (check.id == "acceptance")
        ]
    return found


def tail(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            text = file.read().decode(errors="replace")
    except OSError:  # a run may be copied without its logs
        return []
    return [line for line in text.splitlines() if line.strip()][-_TAIL_LINES:]


def agent_row(agent: AgentSummary) -> list[str]:
    return [
        words.name(agent.agent) + " (baseline)" * (agent.role == "baseline"),
        f"{agent.passed:,}/{agent.valid:,}",
        words.percent(agent.pass_rate),
        words.percent_range(agent.interval),
        words.duration(agent.mean_seconds),
        words.dollars(agent.cost_usd),
        words.dollars(agent.cost_per_success_usd) if agent.passed else "-",
    ]


def agent_details(agent: AgentSummary) -> list[str]:
    unrated = "; not counted in any rate"
    unfair = f"; of those, {words.unjudged(agent.unjudged)}" if agent.unjudged else unrated
    reasons = {
        "CONTRACT_FAIL": _tally(agent.failed_checks),
        "INFRA_ERROR": _tally(agent.causes) + unfair,
        "NOT_RUN": unrated,
    }
    details = [
        f"{times:,} {phrase}{reasons.get(outcome, '')}"
        for outcome, phrase in words.OUTCOMES.items()
        if outcome != "PASS" and (times := agent.outcomes.get(outcome))
    ]
    if agent.spared:
        details.append(f"{counted(agent.spared, 'trial')} saved by stopping when decided")
    if (k := max(agent.pass_at_k, default=1)) > 1:
        any_of, all_of = words.percent(agent.pass_at_k[k]), words.percent(agent.pass_all_k[k])
        details.append(f"pass@{k} {any_of} (any of {k} passes), pass^{k} {all_of} (all do)")
        details.append(f"on other work like this: {words.percent_range(agent.interval_beyond_these_tasks)}")
    if agent.input_tokens is not None and agent.output_tokens is not None:
        cached = f" ({agent.cached_input_tokens:,} cached)" if agent.cached_input_tokens else ""
        details.append(f"tokens: {agent.input_tokens:,} in{cached}, {agent.output_tokens:,} out")
    if agent.retries:
        details.append(counted(agent.retries, "retry", "retries"))
    if agent.cost_sources or agent.subscription:
        details.append(f"cost: {words.cost_basis(agent)}")
    return details


def _tally(counts: Mapping[str, int]) -> str:
    return f" ({', '.join(f'{name} {times:,}' for name, times in counts.items())})" if counts else ""


def level_row(level: "Level") -> list[str]:
    return [
        f"{level.passed:,}/{level.valid:,}",
        words.percent(level.pass_rate),
        words.percent_range(level.interval),
        words.dollars(level.cost_per_success_usd) if level.passed else "-",
    ]


def point_notes(point: "Point", regressed: bool) -> str:
    notes = [
        "REGRESSION" * regressed,
        point.worse_than and f"worse than {point.worse_than}",
        point.regrade_of and f"regrade of {point.regrade_of}",
        words.unjudged(point.unjudged) * bool(point.unjudged),
        f"{point.unfair:,} had no fair chance" * bool(point.unfair),
        f"new policy ({', '.join(point.changes.policy)})" * bool(point.changes.policy),
        words.what_differed(point.changes, 3),
    ]
    return "; ".join(filter(None, notes))
