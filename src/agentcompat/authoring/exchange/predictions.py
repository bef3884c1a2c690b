"""SWE-bench predictions: judged as one run, and written from one."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from agentcompat.authoring.exchange.swe_bench import Prediction, mended, patch_bytes
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.files import write_atomically
from agentcompat.common.text import counted, listed
from agentcompat.config.contract import Contract
from agentcompat.git.change import Change
from agentcompat.git.patches import apply_patch
from agentcompat.records.attempt import Attempt, Environment
from agentcompat.records.run import Run, Selection
from agentcompat.records.trial import Slot, Trial
from agentcompat.records.verdict import Check
from agentcompat.runs.external import unchecked
from agentcompat.runs.ledger import Ledger
from agentcompat.runs.matrix import Matrix, make_judges, planned_tasks
from agentcompat.runs.store import folder_name
from agentcompat.runs.trial_queue import Job
from agentcompat.runs.trials import judged_trial, new_plan, not_run, slots
from agentcompat.sandbox.command import Sandbox


def by_slot(predictions: Sequence[Prediction]) -> dict[Slot, Prediction]:
    """A model's further predictions for an instance are further attempts."""
    seen: Counter[tuple[str, str]] = Counter()
    placed = {}
    for prediction in predictions:
        cell = prediction.instance_id, prediction.model_name_or_path
        seen[cell] += 1
        placed[Slot(*cell, seen[cell])] = prediction
    return placed


def plan_import(
    placed: Sequence[Slot], contract: Contract, sandbox: Sandbox, baseline: str | None, selection: Selection
) -> Matrix:
    wanted = dict.fromkeys(slot.task for slot in placed)
    tasks = [task for task in contract.tasks if task.name in wanted]
    if not tasks:
        raise ConfigError(
            f"the contract has no task named {listed(wanted, 3)}; import the instances, and list them under `tasks`"
        )
    judges = make_judges(tasks, sandbox, {})
    placed = [slot for slot in placed if slot.task in judges]
    models = list(dict.fromkeys(slot.agent for slot in placed if slot.agent))
    if baseline and (baseline not in models or len(models) == 1):
        raise ConfigError(f"--baseline {baseline}: name one of several models; the file has {listed(models)}")
    if not baseline and contract.baseline in models and len(models) > 1:
        baseline = contract.baseline
    notices = ["The patches were imported. No agent was run."]
    if unknown := [name for name in wanted if name not in judges]:
        notices.append(
            f"Left out, for want of a task: {counted(len(unknown), 'instance')} ({listed(unknown, 3)})."
        )
    if unanswered := [task.name for task in contract.tasks if task.name not in judges]:
        notices.append(
            f"In no rate, with no prediction: {counted(len(unanswered), 'task')} ({listed(unanswered, 3)})."
        )
    plan = new_plan(
        "import",
        project=contract.project_name,
        gate=contract.settings.gate if baseline else "all",
        max_increase=contract.settings.max_increase.by_metric(),
        baseline=baseline,
        candidates=tuple(model for model in models if model != baseline),
        tasks=tuple(judges),
        trials=max(slot.attempt for slot in placed),
        notices=tuple(notices),
        sandbox=sandbox.name,
        selection=selection,
        planned=planned_tasks(judges),
    )
    return Matrix(contract, plan, judges, {})


def import_jobs(matrix: Matrix, predictions: dict[Slot, Prediction], ledger: Ledger) -> list[Job]:
    """Trials that leave nothing to judge go straight into the ledger."""
    plan, jobs = matrix.plan, []
    for slot in slots(plan):
        if slot not in predictions:
            ledger.add(not_run(plan, slot, "no_prediction", "The file has no prediction for this trial."))
            continue
        judge, patch = matrix.judges[slot.task], patch_bytes(predictions[slot].model_patch)
        file = ledger.writer.evidence(*slot) / "patch.diff"
        attempt = Attempt(
            patch=file, model=slot.agent, environment=Environment(sandbox=plan.sandbox, launched=False)
        )
        try:
            write_atomically(
                file, Change(judge.start, apply_patch(judge.start.tree, mended(patch), fuzzy=True)).patch()
            )
            jobs.append(Job(slot, None, attempt))
        except PatchError as error:  # the model's failure, which must count in its rate
            write_atomically(file, b"")
            write_atomically(file.with_name("rejected.diff"), patch)
            failed = {"checks": (Check(id="changes", status="fail", message=f"Nothing changed: {error}"),)}
            verdict = unchecked(judge, Change(judge.start, {})).model_copy(update=failed)
            ledger.add(judged_trial(plan, slot, attempt, verdict))
    return jobs


def prediction_files(run: Run, trials: Sequence[Trial], out: Path) -> dict[Path, bytes]:
    """SWE-bench keeps one prediction for an instance, so each agent's each attempt is a file of its own."""
    groups: dict[tuple[str, int], list[dict[str, str]]] = defaultdict(list)
    for trial in trials:
        model = trial.agent or run.plan.kind
        patch = (trial.patch.read_bytes() if trial.patch else b"").decode(errors="surrogateescape")
        row = {"instance_id": trial.task, "model_name_or_path": model, "model_patch": patch}
        groups[model, trial.attempt].append(row)
    if out.suffix not in (".json", ".jsonl"):
        return {
            out / f"{folder_name(model)}-{attempt}.jsonl": _lines(rows)
            for (model, attempt), rows in groups.items()
        }
    if len(groups) > 1:
        raise ConfigError(
            f"run {run.plan.run_id} has several patches for a task, and SWE-bench would read only one; "
            "choose with --agent and --attempt, or give --out a folder"
        )
    [rows] = groups.values()
    return {out: _lines(rows) if out.suffix == ".jsonl" else json.dumps(rows, indent=1).encode() + b"\n"}


def _lines(rows: list[dict[str, str]]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
