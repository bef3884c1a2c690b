"""A result for places that a patch's author can read: comments, annotations and a pull request's log."""

from dataclasses import replace

from agentcompat.analysis.result import Result
from agentcompat.judge.disclosure import visible
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import SuiteSummary

WITHHELD = "Details that could give away hidden tests or a rubric are withheld."


def public(result: Result) -> Result:
    if WITHHELD in result.notices or not any(map(_has_hidden_checks, result.run.trials)):
        return result
    trials = tuple(
        _public_trial(trial) if _has_hidden_checks(trial) else trial for trial in result.run.trials
    )
    shared = tuple(replace(each, test="", assertion="") for each in result.shared_failures)
    run = replace(result.run, trials=trials, behaviour=())
    return replace(result, run=run, shared_failures=shared, notices=(*result.notices, WITHHELD))


def _public_trial(trial: Trial) -> Trial:
    shown = visible(trial)
    if shown.tests or not trial.tests:
        return shown
    # These name only what the patch itself changed, which its author knows.
    own = SuiteSummary(
        evidence=trial.tests.evidence,
        changed_expectations=trial.tests.changed_expectations,
        unopened=trial.tests.unopened,
    )
    return shown.model_copy(update={"tests": own})


def _has_hidden_checks(trial: Trial) -> bool:
    return any(check.id in ("acceptance", "rubric") for check in trial.checks)
