"""The two checks that a survey of dependencies can fail."""

from collections.abc import Sequence

from agentcompat.common.errors import Problem
from agentcompat.common.text import counted, listed
from agentcompat.config.rules import DependencyDrift, Rules
from agentcompat.judge.dependencies.survey import DependencySurvey
from agentcompat.records.dependency import DependencyChange
from agentcompat.records.verdict import Check, CheckId

Breach = tuple[str, Sequence[Problem]]
"""What a rule demands, and each place that offends it."""

_RULE_OF_KIND = {
    "added": "additions_forbidden",
    "removed": "removals_forbidden",
    "version": "versions_must_not_change",
    "source": "sources_must_not_change",
}
_CO_UPDATE = "lockfiles_must_be_updated_for_dependency_changes"


def dependency_checks(survey: DependencySurvey, rules: Rules) -> list[Check]:
    """A check for each of `forbidden_dependencies` and `dependency_drift` that the rules set."""
    checks = []
    if rules.forbidden_dependencies:
        breaches = [("Forbidden", list(map(_problem, survey.forbidden))), _unreadable(survey)]
        checks.append(_check("forbidden_dependencies", breaches, "No forbidden dependency was brought in."))
    if any(value is True for _, value in rules.dependency_drift):
        checks.append(_drift_check(survey, rules.dependency_drift))
    return checks


def _drift_check(survey: DependencySurvey, drift: DependencyDrift) -> Check:
    breaches: list[Breach] = [
        (rule, [_problem(change) for change in survey.judged if change.kind == kind])
        for kind, rule in _RULE_OF_KIND.items()
        if getattr(drift, rule)
    ]
    if breaches or getattr(drift, _CO_UPDATE):
        breaches.append(_unreadable(survey))
    changed = [Problem(path, None, "changed") for path in survey.changed_lockfiles]
    breaches += [("lockfiles_must_not_change", changed), (_CO_UPDATE, survey.stale_lockfiles)]
    passed = "No dependency changed."
    if survey.changes or survey.unreadable:
        passed = f"No rule is broken by {counted(len(survey.changes), 'dependency change')}."
    if survey.judged and getattr(drift, _CO_UPDATE):
        passed += " A lockfile that agrees with its manifest does not prove a fresh resolution."
    if survey.repaired:
        passed += f" {listed(survey.repaired)} could not be read before the patch, so removals are unknown."
    return _check("dependency_drift", breaches, passed)


def _unreadable(survey: DependencySurvey) -> Breach:
    return "Cannot be read, so its dependencies are unknown", survey.unreadable


def _problem(change: DependencyChange) -> Problem:
    name = f"{change.name} (as {change.alias})" if change.alias else change.name
    if change.kind in ("added", "removed"):
        what = " ".join(filter(None, (name, change.after or change.before, change.kind)))
    else:
        what = f"{name} {change.kind} {change.before or 'default'} -> {change.after or 'default'}"
    return Problem(change.file, change.line, what)


def _check(check_id: CheckId, breaches: Sequence[Breach], passed: str) -> Check:
    problems = [problem for _, found in breaches for problem in found]
    if not problems:
        return Check(id=check_id, status="pass", message=passed)
    return Check(
        id=check_id,
        status="fail",
        message=" ".join(f"{rule}: {listed(map(str, found))}." for rule, found in breaches if found),
        paths=tuple(dict.fromkeys(problem.file for problem in problems)),
        lines={problem.file: problem.line for problem in reversed(problems) if problem.line},
    )
