"""Audit a contract's tasks as a run with one trial for each, which every report format can then show."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agentcompat.analysis.result import Result, analyse
from agentcompat.authoring.audit.fairness import fairness_checks
from agentcompat.authoring.audit.task import audit_task
from agentcompat.common.errors import ConfigError, InfraError, infra_failure
from agentcompat.common.files import write_atomically
from agentcompat.common.text import counted
from agentcompat.config.contract import Contract
from agentcompat.git.change import Change
from agentcompat.judge.judge import Judge
from agentcompat.records.attempt import Attempt, Environment
from agentcompat.records.run import Run
from agentcompat.records.trial import Slot, Trial
from agentcompat.records.verdict import Verdict
from agentcompat.runs.external import unchecked
from agentcompat.runs.machines import Machines, map_in_order
from agentcompat.runs.matrix import make_judges
from agentcompat.runs.store import Store
from agentcompat.runs.trials import judged_trial, new_plan
from agentcompat.sandbox.command import Sandbox

FLAWS = {"fairness": "unfair", "leaks": "leaks", "weak_tests": "weak"}
"""The checks that fail no task, worst first, each with its word for one."""
_AUDITS = "audits"  # a store of its own, so that `latest` stays the last run of agents


def audit_tasks(
    contract: Contract,
    sandbox: Sandbox,
    machines: Machines,
    *,
    repeats: int,
    weak_tests: bool,
    finished: Callable[[Trial], None],
) -> Result:
    judges = make_judges(contract.tasks, sandbox, {})
    project = contract.settings.project
    plan = new_plan("audit", project=project and project.name, tasks=tuple(judges), sandbox=sandbox.name)
    writer = Store(contract.store / _AUDITS).create(plan)
    calls = ((judge, writer.evidence(name, None, 1), repeats, weak_tests) for name, judge in judges.items())
    trials = []
    for judge, outcome in zip(
        judges.values(), map_in_order(machines, _audited, calls, writer.folder), strict=True
    ):
        slot = Slot(judge.task.name, None, 1)
        attempt = Attempt(environment=Environment(sandbox=sandbox.name, launched=False))
        if judge.task.solution is not None:
            attempt = attempt.model_copy(update={"patch": writer.place(*slot) / "patch.diff"})
            write_atomically(writer.place(*slot) / "patch.diff", judge.task.solution)
        if isinstance(outcome, InfraError):
            attempt = attempt.model_copy(update=infra_failure(outcome))
            outcome = unchecked(judge, Change(judge.start, {}))
        trials.append(judged_trial(plan, slot, attempt, outcome))
        writer.save(trials[-1])
        finished(trials[-1])
    return replace(analyse(Run(writer.folder, plan, tuple(trials))), headline=_headline(trials))


def standing(trial: Trial) -> str:
    if trial.outcome != "PASS":
        return "bad" if trial.valid else "untested"
    failed = {check.id for check in trial.checks if check.status == "fail"}
    return next((word for check, word in FLAWS.items() if check in failed), "sound")


def _audited(judge: Judge, evidence: Path, repeats: int, weak_tests: bool) -> Verdict | InfraError:
    """One task that cannot be set up must not cost the findings on the others."""
    try:
        verdict = audit_task(judge, evidence, repeats, weak_tests)
    except ConfigError as error:
        return InfraError("setup", str(error))
    except InfraError as error:
        if error.cause != "setup":
            raise
        return error
    return verdict.model_copy(update={"checks": (*verdict.checks, *fairness_checks(judge.task, judge.start))})


def _headline(trials: list[Trial]) -> str:
    standings = list(map(standing, trials))
    words = {
        "sound": "sound",
        "weak": "sound but weakly tested",
        "leaks": "giving the fix away",
        "unfair": "unfair",
        "bad": "bad",
        "untested": "could not be tested",
    }
    counts = [f"{standings.count(name):,} {said}" for name, said in words.items() if name in standings]
    return f"{counted(len(trials), 'task')}: {', '.join(counts)}."
