"""`history` over 100,000 stored trials, and `report` on a run of 2,000, as whole processes."""

import random
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from agentcompat.records.attempt import Environment, Usage
from agentcompat.records.run import Plan, PlannedTask
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check
from agentcompat.runs.store import TRIAL_FILE, Store
from benchmarks.harness import AGENTCOMPAT, Row, call, seconds

TASKS = [f"task-{number}" for number in range(50)]
ENVIRONMENT = Environment(sandbox="bubblewrap", packages={f"package-{number}": "1.0" for number in range(20)})


def store_runs(project: Path, runs: int, trials: int) -> None:
    """Daily runs of two agents. One is upgraded at the half-way point, and loses 15 points."""
    store, lottery = Store(project / ".agentcompat"), random.Random(1)
    for day in range(runs):
        plan = Plan(
            run_id=f"day-{day:04}",
            kind="run",
            started_at=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day),
            agentcompat_version="0",
            baseline="pinned",
            candidates=("newest",),
            tasks=tuple(TASKS),
            trials=trials,
            planned={task: PlannedTask(commit="c0ffee", policy="policy") for task in TASKS},
        )
        writer = store.create(plan)
        for (number, task), agent, attempt in product(enumerate(TASKS), plan.agents, range(1, trials + 1)):
            upgraded = agent == "newest" and day >= runs // 2
            passed = lottery.random() < 0.3 + number / 80 - 0.15 * upgraded
            trial = Trial(
                task=task,
                agent=agent,
                role=plan.role(agent),
                attempt=attempt,
                commit="c0ffee",
                policy="policy",
                outcome="PASS" if passed else "CONTRACT_FAIL",
                checks=(Check(id="tests", status="pass" if passed else "fail", message="The tests ran."),),
                environment=ENVIRONMENT,
                agent_version="2.0" if upgraded else "1.0",
                usage=Usage(cost_usd=0.25),
                finished_at=plan.started_at,
            )
            folder = writer.evidence(task, agent, attempt)
            (folder / TRIAL_FILE).write_bytes(trial.to_stored(folder))


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as many, tempfile.TemporaryDirectory() as one:
        # One trial of each task in each run leaves the index least to add up in advance.
        store_runs(Path(many), runs=1000, trials=1)
        store_runs(Path(one), runs=1, trials=20)

        def history() -> None:
            printed = call(AGENTCOMPAT, "history", cwd=Path(many))
            if "100,000 trials" not in printed or "CLI version 1.0 -> 2.0" not in printed:
                raise RuntimeError(f"history missed the trials or the regression:\n{printed}")

        return [
            Row("history, 100,000 trials in 1,000 runs, building the index", seconds(history, repeats=1)),
            Row("history, 100,000 trials in 1,000 runs, indexed", seconds(history), target=1),
            Row(
                "report, 2,000 trials",
                seconds(lambda: call(AGENTCOMPAT, "report", cwd=Path(one), statuses=(1,))),
            ),
        ]
