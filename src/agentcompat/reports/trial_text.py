"""What reports say of trials, as plain text that each format must still escape."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from agentcompat.analysis import words
from agentcompat.common import logs
from agentcompat.common.text import counted, listed, shortened
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.dependency import DependencyChange
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import ChangedExpectation, Check, CommandResult, SuiteSummary

EVIDENCE = {
    "per_test_with_canary": "each test's result, checked by a canary",
    "per_test": "each test's result, with no canary to show forged ones",
    "exit_code": "the exit status alone, so lost or forged tests would not be seen",
}
UNOPENED = "changed but opened by no build or test"
_SET_ASIDE = {
    "already_failing": "set aside as already failing",
    "flaky": "set aside as flaky",
    "known_failure": "set aside as known failures",
    "superseded": "set aside as replaced by hidden tests",
}
_PURPOSES = {
    "tests_as_patched": "tests, with the patch's edits to them",
    "rerun": "the failures again, with the patch",
    "control": "the failures again, without the patch",
}
_TAIL_LINES = 12
_TAIL_BYTES = 8192


def title(trial: Trial, numbered: bool) -> str:
    who = trial.task if trial.agent is None else f"{trial.agent} on {trial.task}"
    return f"{who}{f', attempt {trial.attempt}' * numbered}{' (baseline)' * (trial.role == 'baseline')}"


def group_title(trials: Sequence[Trial]) -> str:
    """A title for a group of one agent's trials."""
    tasks = len({trial.task for trial in trials})
    return (
        title(trials[0], numbered=False)
        if tasks == 1
        else f"{words.name(trials[0].agent)} on {tasks:,} tasks"
    )


def ending(trial: Trial) -> str:
    """How the trial ended, such as "had no fair chance (auth)"."""
    if trial.stopped == "decided":
        return "was not needed, as the comparison was decided"
    if trial.stopped == "no_prediction":
        return "had no prediction"
    if trial.needs_review:
        return "needs review"
    if trial.unjudged:
        return f"could not be judged ({trial.cause})"
    why = trial.cause or trial.stopped or listed(check.id for check in trial.failed_checks)
    return words.OUTCOMES[trial.outcome] + (f" ({why})" if why else "")


def suite_groups(tests: SuiteSummary) -> dict[str, tuple[str, ...]]:
    groups = {
        "fixed": tests.fixed,
        "broken": tests.broken,
        "lost": tests.lost,
        "edited by the patch": tests.changed_in_source,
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
    """The failures set aside and the files never opened, which even a pass says nothing about."""
    unopened = trial.tests.unopened if trial.tests else ()
    return set_aside(trial) | ({UNOPENED: unopened} if unopened else {})


def caveat_lines(trial: Trial) -> list[str]:
    return [f"{len(names):,} {label}: {listed(names)}" for label, names in caveats(trial).items()]


def expectations(trial: Trial) -> tuple[ChangedExpectation, ...]:
    return trial.tests.changed_expectations if trial.tests else ()


def place(change: ChangedExpectation) -> str:
    return f"{change.file}:{change.line}" if change.line else change.file


def before_and_after(change: ChangedExpectation) -> str:
    """The old and the new expectation, on one line."""
    before, after = (shortened(" ".join(text.split()), 200) for text in (change.before, change.after))
    return f"before: {before or '(nothing)'}; after: {after or '(removed)'}"


def purpose(command: CommandResult) -> str:
    return _PURPOSES.get(command.purpose, command.purpose)


def commands_by_interest(trial: Trial) -> list[CommandResult]:
    """Sort commands with the failed ones first, and reruns last."""
    return sorted(
        trial.commands, key=lambda each: (each.purpose in ("rerun", "control"), each.exit_code == 0)
    )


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
    """Warnings from all trials, including those not shown, most common first."""
    found = defaultdict(list)
    for trial in trials:
        for warning in (*caveat_lines(trial), *cautions(trial)):
            found[warning].append(words.name(trial.agent))
    return [
        f"{warning}, in {counted(len(agents), 'trial')} of {listed(dict.fromkeys(agents), 3)}"
        for warning, agents in sorted(found.items(), key=lambda entry: -len(entry[1]))
    ]


def failures_by_kind(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Group the trials that ended the same way on one task. One group of each kind comes before any repeats."""
    alike = defaultdict(list)
    for trial in trials:
        if trial.outcome != "PASS" and not trial.needless:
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
    """The check's paths that its message does not already name."""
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
            f"{test.status} {test.id}: {_gist(test.message)}".removesuffix(": ")
            for test in trial.tests.failures
            if test.hidden == (check.id == "acceptance")
        ]
    return found


def _gist(message: str) -> str:
    """The first line, with what follows if that line only introduces it."""
    first, _, rest = message.strip().partition("\n")
    return (" ".join([first, *rest.split()]) if first.endswith(":") else first.rstrip())[:200]


def last_lines(log: Path) -> list[str]:
    try:
        text = logs.tail(log, _TAIL_BYTES)
    except OSError:  # a run may be copied without its logs
        return []
    return logs.last_lines(text, _TAIL_LINES).splitlines()


def dependency_change(change: DependencyChange) -> str:
    versions = " -> ".join(filter(None, (change.before, change.after)))
    alias = change.alias and f"as {change.alias}"
    place = f"({change.ecosystem}, {change.file}{'' if change.direct else ', locked'})"
    return " ".join(filter(None, (change.kind, change.name, alias, versions, place)))


def behaviour_differences(behaviour: Behaviour) -> list[str]:
    """Each way in which the two patches were seen to differ, probes aside."""
    baseline, candidate = behaviour.baseline, behaviour.candidate
    theirs, ours = (
        behaviour.baseline_tests_failing_on_candidate,
        behaviour.candidate_tests_failing_on_baseline,
    )
    found = {
        f"tests that fail only for {candidate}": behaviour.failing_tests.only_candidate,
        f"tests that fail only for {baseline}": behaviour.failing_tests.only_baseline,
        f"{baseline}'s new tests that fail on {candidate}'s code": theirs,
        f"{candidate}'s new tests that fail on {baseline}'s code": ours,
        f"files that only {candidate} changed": behaviour.files.only_candidate,
        f"files that only {baseline} changed": behaviour.files.only_baseline,
        f"dependencies that only {candidate} changed": behaviour.dependencies.only_candidate,
        f"dependencies that only {baseline} changed": behaviour.dependencies.only_baseline,
    }
    return [f"{label}: {listed(names)}" for label, names in found.items() if names]
