"""JUnit XML: a suite for each trial, and a case for each of its checks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from agentcompat.analysis import explanations
from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.result import Result
from agentcompat.common.text import counted, listed, log_safe, shortened
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check
from agentcompat.reports.trial_text import (
    before_and_after,
    caveats,
    ending,
    expectations,
    offenders,
    place,
    title,
)

_MOST_OFFENDERS = 50
_LONGEST_MESSAGE = 4000

_Problem = Literal["failure", "error", "skipped"]
_LIMIT_PROBLEMS: dict[str, _Problem] = {"exceeded": "failure", "unknown": "error"}


class _Case(NamedTuple):
    name: str
    problem: _Problem | None
    message: str
    details: Sequence[str] = ()


def render(result: Result, path: Path) -> str:
    plan = result.run.plan
    root = ElementTree.Element("testsuites", name=f"agentcompat {log_safe(plan.run_id)}")
    for trial in result.run.trials:
        suite = _suite(root, title(trial, plan.trials > 1), list(_cases(trial, plan.gate)))
        if trial.execution:
            suite.set("time", f"{max(0, trial.execution.seconds):.3f}")
    if plan.gate == "regression" and result.comparisons:
        _suite(root, "regression gate", [case for each in result.comparisons for case in _gate(each)])
    if result.status == 2 and root.find(".//error") is None:  # as when there is no trial at all
        _suite(root, "run", [_Case("verdict", "error", result.headline)])
    _count(root)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _cases(trial: Trial, gate: str) -> Iterator[_Case]:
    if not trial.has_verdict:
        message = f"{trial.outcome}: {ending(trial)}. {trial.message or ''}".strip()
        if trial.needless:
            yield _Case("attempt", "skipped", message)
        else:  # as in the exit status, a crash is a failed trial only under the regression gate
            yield _Case("attempt", "failure" if trial.valid and gate == "regression" else "error", message)
    for check in trial.checks:
        yield _check(check, trial)
    if changes := expectations(trial):
        details = [f"{place(change)}: {before_and_after(change)}" for change in changes[:_MOST_OFFENDERS]]
        yield _Case(
            "changed expectations", "skipped", f"{counted(len(changes), 'change')} to review", details
        )
    for label, names in caveats(trial).items():
        yield _Case(label, "skipped", f"{len(names):,} {label}: {listed(names)}", names[:_MOST_OFFENDERS])


def _check(check: Check, trial: Trial) -> _Case:
    if check.status != "fail":
        return _Case(check.id, None if check.status == "pass" else "skipped", check.message)
    details = offenders(check, trial)[:_MOST_OFFENDERS]
    if check.blocking:
        return _Case(check.id, "failure", "Needs review: " * trial.needs_review + check.message, details)
    return _Case(check.id, "skipped", f"Failed, and does not block: {check.message}", details)


def _gate(comparison: Comparison) -> Iterator[_Case]:
    name = f"{comparison.candidate} is no worse than {comparison.baseline}"
    finding, *limits = explanations.explain(comparison)
    if not comparison.enough_trials:
        yield _Case(name, "error", f"Too few trials were valid to say. {finding}", limits)
    else:
        yield _Case(name, "failure" if comparison.conclusion == "worse" else None, finding, limits)
    for metric, measured in comparison.metrics.items():
        if measured.limit:
            name = f"{comparison.candidate} is within max_increase of {metric}"
            yield _Case(
                name, _LIMIT_PROBLEMS.get(measured.limit), explanations.limit_finding(comparison, metric)
            )


def _suite(root: ElementTree.Element, name: str, cases: Sequence[_Case]) -> ElementTree.Element:
    suite = ElementTree.SubElement(root, "testsuite", name=_safe(name))
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=_safe(name), name=_safe(case.name))
        inner = ElementTree.SubElement(element, case.problem or "system-out")
        inner.text = "\n".join(map(_safe, (case.message, *case.details)))
        if case.problem:
            inner.set("message", _safe(case.message))
    _count(suite)
    suite.set("skipped", str(len(suite.findall(".//skipped"))))
    return suite


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def _safe(text: str) -> str:
    # Jenkins and GitLab take [[ATTACHMENT|path]] in a case's output as a file to publish.
    return log_safe(shortened(text, _LONGEST_MESSAGE)).replace("[[ATTACHMENT|", "[[ATTACHMENT\\|")
