"""Write tasks, patches and transcripts in other harnesses' formats."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentcompat.authoring.exchange.atif import trajectory
from agentcompat.authoring.exchange.harbor import Exporter
from agentcompat.authoring.exchange.instances import Converted
from agentcompat.authoring.exchange.predictions import prediction_files
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import write_atomically
from agentcompat.common.text import listed
from agentcompat.config.contract import Contract
from agentcompat.records.run import Run
from agentcompat.records.trial import Trial
from agentcompat.runs.machines import map_in_order, open_machines
from agentcompat.runs.signals import interruptible
from agentcompat.runs.store import RunWriter
from agentcompat.sandbox.choose import choose_sandbox


def export_harbor(
    contract: Contract, out: Path, *, verify: bool = True, sandbox: str = "auto", jobs: int | None = None
) -> Iterator[Converted]:
    """Write a folder under `out` for each task, and say what became of it. A folder that exists is kept."""
    if not contract.tasks:
        raise ConfigError("there is no task to export; list `tasks` in the contract, or give --task")
    project = contract.project_name or "agentcompat"
    exporter = Exporter(project=project, out=out, sandbox=choose_sandbox(sandbox), verify=verify)
    with interruptible(), open_machines(exporter.sandbox, jobs) as machines:
        yield from map_in_order(machines, exporter.convert, ((task,) for task in contract.tasks))


def export_predictions(
    run: Run, out: Path, *, agent: str | None = None, attempt: int | None = None
) -> list[Path]:
    """`out` is a .jsonl or .json file, or else a folder. Trials that had no fair chance are left out."""
    trials = [trial for trial in _chosen(run, agent, attempt) if trial.valid]
    if not trials:
        raise ConfigError(f"run {run.plan.run_id} has no valid trial, so there is no patch to export")
    files = prediction_files(run, trials, out)
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)


def export_atif(run: Run, out: Path, *, agent: str | None = None, attempt: int | None = None) -> list[Path]:
    """A trajectory.json for each trial that has a transcript, laid out under `out` as a stored run is."""
    written = []
    for trial in _chosen(run, agent, attempt):
        if trial.transcript and trial.transcript.stat().st_size:
            written.append(RunWriter(out, run.plan).place(*trial.slot) / "trajectory.json")
            document = trajectory(run.plan.run_id, trial, trial.transcript)
            write_atomically(written[-1], json.dumps(document, indent=1).encode() + b"\n")
    if not written:
        raise ConfigError(
            f"run {run.plan.run_id} has no transcript; only agents that `run` launches leave one"
        )
    return written


def _chosen(run: Run, agent: str | None, attempt: int | None) -> Sequence[Trial]:
    if agent is not None and agent not in run.plan.agents:
        raise ConfigError(
            f"--agent {agent}: run {run.plan.run_id} has {listed(run.plan.agents) or 'no agent'}"
        )
    if attempt is not None and attempt > run.plan.trials:
        raise ConfigError(f"--attempt {attempt}: run {run.plan.run_id} has attempts up to {run.plan.trials}")
    return [
        trial for trial in run.trials if agent in (None, trial.agent) and attempt in (None, trial.attempt)
    ]
