"""A summary of each stored run, so that `history` need not read every trial again.

It lives in the cache and holds nothing that the plain files do not, so it may be deleted at any time.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agentcompat import __version__
from agentcompat.analysis.activity import summarise_activity
from agentcompat.analysis.conditions import INSTRUCTIONS, MODEL, VERSION, Conditions, conditions_of
from agentcompat.analysis.result import compare_with_baseline, trials_by_agent
from agentcompat.analysis.summary import scores_by_task, total
from agentcompat.common.digest import digest
from agentcompat.records.run import Run
from agentcompat.records.trial import Trial
from agentcompat.runs.store import PLAN_FILE, TRIAL_FILE, RunWriter, StoreError, read_run, trial_files
from agentcompat.stats.shifts import Scores

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS runs (folder BLOB PRIMARY KEY, stamps TEXT, samples TEXT);
CREATE TABLE IF NOT EXISTS conditions (digest TEXT PRIMARY KEY, conditions TEXT);
"""


class AgentRun(NamedTuple):
    """One agent's trials in one run."""

    agent: str
    run_id: str
    started_at: float
    origin: str
    """The run that paid for the attempts: another one, for a regrade."""
    agent_version: str | None
    model: str | None
    instructions: str | None
    policy: str
    """One digest of the policies of all the run's tasks."""
    passed: int
    valid: int
    unjudged: int
    unfair: int
    cost_usd: float | None
    scores: Scores
    """Keyed by a digest of the task and its policy, so that only comparable verdicts are paired."""
    conditions: str
    """The key to pass to `HistoryIndex.conditions`."""
    behind: tuple[str, float] | None
    """Where its own run found it worse: the baseline, and the difference."""
    launched: bool
    task_names: str
    """A digest of the tasks' names, which stays the same when only their policy changes."""
    habits: dict[str, tuple[int, int]]
    activity_means: dict[str, float]


_LAYOUT = digest(__version__, AgentRun._fields)


def index_file(cache: Path, store: Path) -> Path:
    return cache / "history" / f"{digest(_LAYOUT, store)[:16]}.sqlite"


class HistoryIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.notices: list[str] = []
        database.executescript(_SCHEMA)

    def samples(self, folders: Iterable[Path]) -> Iterator[AgentRun]:
        """Each agent's totals in these runs. New or changed runs are indexed first."""
        rows = {folder: row for folder, *row in self._database.execute("SELECT * FROM runs")}
        for folder in folders:
            stamps, samples = rows.pop(os.fsencode(folder), (None, "[]"))
            if stamps is None or any(_stamp(file) != stamp for file, stamp in json.loads(stamps).items()):
                samples = self._read(folder)
            yield from map(AgentRun._make, json.loads(samples))
        with self._database:
            gone = [(folder,) for folder in rows if not Path(os.fsdecode(folder)).exists()]
            self._database.executemany("DELETE FROM runs WHERE folder = ?", gone)

    def conditions(self, key: str) -> Conditions:
        (text,) = self._database.execute(
            "SELECT conditions FROM conditions WHERE digest = ?", [key]
        ).fetchone()
        conditions: Conditions = json.loads(text)
        return conditions

    def _read(self, folder: Path) -> str:
        # Take the file stamps first, so that a change made during the read is noticed next time.
        always = [folder / PLAN_FILE, folder / "trials"]
        stamps = {file: _stamp(file) for file in (*always, *trial_files(folder))}
        try:
            run = read_run(folder)
        except (StoreError, OSError) as error:
            self.notices.append(f"Run {folder.name} is left out: {error}.")
            return "[]"
        # A valid trial is never rewritten, so only the others need watching.
        writer = RunWriter(folder, run.plan)
        unfinished = [writer.place(*trial.slot) / TRIAL_FILE for trial in run.trials if not trial.valid]
        watched = {str(file): stamps.get(file) for file in (*always, *unfinished)}
        with self._database:
            samples = json.dumps(list(self._summarise(run)), separators=(",", ":"))
            row = os.fsencode(folder), json.dumps(watched), samples
            self._database.execute("REPLACE INTO runs VALUES (?, ?, ?)", row)
        return samples

    def _summarise(self, run: Run) -> Iterator[AgentRun]:
        plan = run.plan
        groups: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
        for trial in run.trials:
            # A check has no agent, and a reused baseline is counted in the run that paid for it.
            if trial.agent and trial.outcome != "NOT_RUN" and not (plan.kind == "run" and trial.reused_from):
                groups[trial.agent, trial.reused_from or plan.run_id].append(trial)
        behind = {
            each.candidate: (each.baseline, each.difference or 0.0)
            for each in compare_with_baseline(plan, trials_by_agent(run.trials), metrics=())
            if each.conclusion == "worse"
        }
        for (agent, origin), trials in groups.items():
            valid = [trial for trial in trials if trial.rated]
            conditions = conditions_of(valid)
            facts = conditions["facts"]
            instructions = {name: value for name, value in facts.items() if name.startswith(INSTRUCTIONS)}
            instructions |= conditions["extensions"] or {}
            activity = summarise_activity(valid)
            policies = {task: planned.policy for task, planned in plan.planned.items()}
            policies |= {trial.task: trial.policy for trial in valid}
            yield AgentRun(
                agent=agent,
                run_id=plan.run_id,
                started_at=plan.started_at.timestamp(),
                origin=origin,
                agent_version=facts.get(VERSION),
                model=facts.get(MODEL),
                instructions=digest(instructions)[:8] if instructions else None,
                policy=digest(policies)[:12],
                passed=sum(trial.outcome == "PASS" for trial in valid),
                valid=len(valid),
                unjudged=sum(trial.unjudged for trial in valid),
                unfair=len(trials) - len(valid),
                cost_usd=total([trial.usage.cost_usd for trial in valid]),
                scores={
                    digest(task, policies[task])[:16]: own for task, own in scores_by_task(valid).items()
                },
                conditions=self._keep(conditions),
                behind=behind.get(agent),
                launched=all(trial.environment.launched for trial in trials),
                task_names=digest({trial.task for trial in valid})[:12],
                habits={name: (share.trials, share.of) for name, share in activity.habits.items()},
                activity_means=activity.means,
            )

    def _keep(self, conditions: Conditions) -> str:
        key = digest(conditions)[:16]
        self._database.execute(
            "INSERT OR IGNORE INTO conditions VALUES (?, ?)", (key, json.dumps(conditions))
        )
        return key


def _stamp(file: Path | str) -> list[int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
