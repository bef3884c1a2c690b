"""A result for places that a patch's author can read: comments, annotations and a pull request's log."""

from dataclasses import replace

from agentcompat.analysis.result import Result
from agentcompat.judge.disclosure import visible
from agentcompat.records.trial import Trial

WITHHELD = "Details that could give away hidden tests or a rubric are withheld."


def public(result: Result) -> Result:
    if WITHHELD in result.notices or not any(map(_has_secrets, result.run.trials)):
        return result
    trials = tuple(visible(trial) if _has_secrets(trial) else trial for trial in result.run.trials)
    run = replace(result.run, trials=trials, behaviour=())
    return replace(result, run=run, notices=(*result.notices, WITHHELD))


def _has_secrets(trial: Trial) -> bool:
    return any(check.id in ("acceptance", "rubric") for check in trial.checks)
