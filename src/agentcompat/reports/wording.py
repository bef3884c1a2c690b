"""What several formats say of a trial or an agent, as plain text that each must still make safe."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.analysis import words
from agentcompat.analysis.summary import AgentSummary
from agentcompat.common.text import counted, listed, without_colours
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import ChangedExpectation, Check, CommandResult, SuiteSummary

if TYPE_CHECKING:
    from agentcompat.analysis.history import History, Level, Point

EVIDENCE = {
    "per_test_with_canary": "each test's result, checked by a canary",
    "per_test": "each test's result, with no canary to show forged ones",
    "exit_code": "the exit status alone, so lost or forged tests would not be seen",
}
AGENT_HEADINGS = ("agent", "passed", "rate", "95% interval", "mean time", "cost", "per success")
UNOPENED = "changed but opened by no build or test"
_SET_ASIDE = {
    "already_failing": "set aside as already failing",
    "flaky": "set aside as flaky",
    "known_failure": "set aside as known failures",
    "superseded": "set aside as replaced by hidden tests",
}
LEVEL_HEADINGS = ("passed", "rate", "95% interval", "per success")
_TAIL_LINES = 12
_TAIL_BYTES = 8192


def title(trial: Trial, numbered: bool) -> str:
    who = trial.task if trial.agent is None else f"{trial.agent} on {trial.task}"
    return f"{who}{f', attempt {trial.attempt}' * numbered}{' (baseline)' * (trial.role == 'baseline')}"


def group_title(trials: Sequence[Trial]) -> str:
    """For trials of one agent."""
    tasks = len({trial.task for trial in trials})
    return (
        title(trials[0], numbered=False)
        if tasks == 1
        else f"{words.name(trials[0].agent)} on {tasks:,} tasks"
    )


def ending(trial: Trial) -> str:
    """Such as "had no fair chance (auth)"."""
    if trial.stopped == "decided":
        return "was not needed, as the comparison was decided"
    if trial.needs_review:
        return "needs review"
    if trial.unjudged:
        return f"could not be judged ({trial.cause})"
    why = trial.cause or trial.stopped or listed(check.id for check in trial.failed_checks)
    return words.OUTCOMES[trial.outcome] + (f" ({why})" if why else "")


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "..."


def suite_groups(tests: SuiteSummary) -> dict[str, tuple[str, ...]]:
    groups = {
        "fixed": tests.fixed,
        "broken": tests.broken,
        "lost": tests.lost,
        "changed inside source files": tests.changed_in_source,
        "left out of the deciding run": tests.left_out,
    }
    return {label: names for label, names in groups.items() if names}


def set_aside(trial: Trial) -> dict[str, tuple[str, ...]]:
    """The failures that do not count against the patch, by the reason."""
    if not (tests := trial.tests):
        return {}
    # Runs from before `set_aside` was recorded have only the two lists.
    reasons = dict.fromkeys(tests.already_failing, "already_failing") | dict.fromkeys(tests.flaky, "flaky")
    reasons |= {each.id: each.reason for each in tests.set_aside}
    groups = {
        label: tuple(name for name, own in reasons.items() if own == reason)
        for reason, label in _SET_ASIDE.items()
    }
    return {label: names for label, names in groups.items() if names}


def caveats(trial: Trial) -> dict[str, tuple[str, ...]]:
    """What a verdict does not vouch for, even a pass. Every format names these."""
    unopened = trial.tests.unopened if trial.tests else ()
    return set_aside(trial) | ({UNOPENED: unopened} if unopened else {})


def caveat_lines(trial: Trial, most: int = 5) -> list[str]:
    return [f"{len(names):,} {label}: {listed(names, most)}" for label, names in caveats(trial).items()]


def expectations(trial: Trial) -> tuple[ChangedExpectation, ...]:
    return trial.tests.changed_expectations if trial.tests else ()


def place(change: ChangedExpectation) -> str:
    return f"{change.file}:{change.line}" if change.line else change.file


def before_and_after(change: ChangedExpectation) -> str:
    """On one line."""
    before, after = (shortened(" ".join(text.split()), 200) for text in (change.before, change.after))
    return f"before: {before or '(nothing)'}; after: {after or '(removed)'}"


def why_not_counted(command: CommandResult, trial: Trial) -> str | None:
    """Why a check is green although its command did not exit with 0."""
    check = "tests" if command.purpose == "tests_as_patched" else command.purpose
    if command.succeeded or not any(each.id == check and each.status == "pass" for each in trial.checks):
        return None
    reasons = [f"{len(names):,} {label}" for label, names in set_aside(trial).items()]
    if check == "tests" and trial.tests and (hidden := sum(test.hidden for test in trial.tests.failures)):
        reasons.append(f"{counted(hidden, 'hidden test')} reported under acceptance")
    otherwise = "the check goes by each test's result, and none counts against the patch"
    return f"not counted: {', '.join(reasons) or otherwise}"


def run_warnings(trials: Sequence[Trial]) -> list[str]:
    """What the reader should know even of trials that are not shown, the commonest first."""
    found = defaultdict(list)
    for trial in trials:
        for warning in (*caveat_lines(trial), *cautions(trial)):
            found[warning].append(words.name(trial.agent))
    return [
        f"{warning}, in {counted(len(agents), 'trial')} of {listed(dict.fromkeys(agents), 3)}"
        for warning, agents in sorted(found.items(), key=lambda entry: -len(entry[1]))
    ]


def failures_by_kind(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Trials that ended alike on one task. Each way of failing comes once before any comes twice."""
    alike = defaultdict(list)
    for trial in trials:
        if trial.outcome != "PASS" and trial.stopped != "decided":
            alike[(trial.agent, ending(trial)), trial.task if trial.valid else None].append(trial)
    seen: Counter[object] = Counter()
    ranked = []
    for (way, _), group in sorted(alike.items(), key=lambda entry: -len(entry[1])):
        seen[way] += 1
        first = group[0]
        # Trouble with the machine is the user's to fix, so it leads.
        priority = (first.outcome != "INFRA_ERROR", first.outcome == "NOT_RUN", first.role == "baseline")
        ranked.append(((seen[way], *priority), group))
    return [group for _, group in sorted(ranked, key=lambda entry: entry[0])]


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
            text = without_colours(file.read().decode(errors="replace"))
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


def summary_table(
    agents: Sequence[AgentSummary], *, totals: bool = False
) -> tuple[list[str], list[list[str]]]:
    """Without `totals`, narrow enough for 80 columns. A column with nothing in it is left out."""
    columns = {
        "agent": [agent_row(agent)[0] for agent in agents],
        "passed": [f"{agent.passed:,}/{agent.valid:,}" for agent in agents],
        "rate (95%)": list(map(_rate, agents)),
        "cost per success": list(map(cost_per_success, agents)),
        "time": [words.duration(agent.mean_seconds) for agent in agents],
        "total cost": [words.dollars(agent.cost_usd) for agent in agents if totals],
    }
    kept = {
        heading: cells
        for heading, cells in columns.items()
        if heading == "agent" or set(cells) - {"-", "unknown"}
    }
    return list(kept), [list(row) for row in zip(*kept.values(), strict=True)]


def _rate(agent: AgentSummary) -> str:
    if not agent.interval:
        return "-"
    return (
        f"{words.percent(agent.pass_rate)} ({agent.interval[0] * 100:.0f} to {agent.interval[1] * 100:.0f})"
    )


def cost_per_success(agent: AgentSummary) -> str:
    if not agent.passed:
        return "-"
    interval = agent.cost_per_success_interval
    ends = f" ({words.dollar_range(interval).replace('$', '')})" if interval else ""
    return words.dollars(agent.cost_per_success_usd) + ends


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
    if agent.needs_review:
        details.append(
            f"{agent.needs_review:,} of the failures only changed what tests expect, and need review"
        )
    if agent.cost_per_success_interval:
        details.append(
            f"cost per success: {cost_per_success(agent)}; {words.dollars(agent.mean_cost_usd)} a trial"
        )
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


def history_headline(history: "History") -> str:
    """It vouches only for the runs that were compared."""
    if not history.agents:
        return "No stored run has trials by an agent. Make one with `agentcompat run`."
    regressions = sum(len(agent.regressions) for agent in history.agents)
    if not regressions and not any(agent.compared_runs for agent in history.agents):
        return "Nothing was compared: no agent has two runs of a task under one policy."
    skipped = len({each.run_id for agent in history.agents for each in agent.uncompared})
    unseen = f"{counted(skipped, 'run')} could not be fully compared with earlier ones."
    if regressions:
        return (
            f"{counted(regressions, 'regression')} in {counted(history.runs, 'run')}."
            + f" {unseen}" * bool(skipped)
        )
    if skipped:
        return f"{unseen} The rest show no regression."
    return "No drop was beyond chance, which does not rule out a small one."


def untested_falls(history: "History", most: int = 3) -> list[str]:
    """Each agent's newest falls in runs that were not compared."""
    falls = ([each.explanation for each in agent.uncompared if each.fell] for agent in history.agents)
    return [explanation for own in falls for explanation in own[-most:]]


def point_notes(point: "Point", regressed: bool) -> str:
    notes = [
        "REGRESSION" * regressed,
        point.worse_than and f"worse than {point.worse_than}",
        point.regrade_of and f"regrade of {point.regrade_of}",
        words.unjudged(point.unjudged) * bool(point.unjudged),
        f"{point.unfair:,} had no fair chance" * bool(point.unfair),
        f"new policy ({', '.join(point.changes.policy)})" * bool(point.changes.policy),
        words.what_differed(point.changes, 3),
        point.habit_changes,
    ]
    return "; ".join(filter(None, notes))
