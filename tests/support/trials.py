"""Records built by hand, for testing what is made of them."""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agentcompat.records.attempt import Environment, Execution, Usage
from agentcompat.records.run import Plan, PlannedTask, Run
from agentcompat.records.trial import Trial
from agentcompat.records.verdict import Check
from agentcompat.runs.store import Store

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
LETTERS = {
    "P": "PASS",
    "F": "CONTRACT_FAIL",
    "A": "AGENT_ERROR",
    "T": "TIMEOUT",
    "I": "INFRA_ERROR",
    "N": "NOT_RUN",
    "U": "INFRA_ERROR",
}
UNJUDGED = {"cause": "setup", "patch": Path("/absent/patch.diff")}


def trial(outcome="PASS", **fields):
    checks = {
        "PASS": [Check(id="tests", status="pass", message="All tests passed.")],
        "CONTRACT_FAIL": [Check(id="tests", status="fail", message="1 test failed.")],
    }
    usual = {
        "task": "task-0",
        "agent": "new",
        "role": "candidate",
        "attempt": 1,
        "commit": "c0ffee",
        "policy": "policy",
        "checks": checks.get(outcome, []),
        "cause": "rate_limit" if outcome == "INFRA_ERROR" else None,
        "environment": Environment(sandbox="bubblewrap"),
        "finished_at": NOON,
    }
    return Trial(outcome=outcome, **usual | fields)


def execution(seconds=10, **fields):
    usual = {"argv": ["agent"], "exit_code": 0, "stdout": Path("/absent/out"), "stderr": Path("/absent/err")}
    return Execution(started_at=NOON, finished_at=NOON + timedelta(seconds=seconds), **usual | fields)


def matrix(agent, outcomes, **fields):
    """An agent's trials from "PF PP": a word for each task, a letter of LETTERS for each attempt.

    The agent called "old" is the baseline. U is a patch that could not be judged.
    """
    fields = {"agent": agent, "role": "baseline" if agent == "old" else "candidate"} | fields
    return [
        trial(
            LETTERS[letter],
            task=f"task-{task}",
            attempt=attempt,
            **fields | (UNJUDGED if letter == "U" else {}),
        )
        for task, word in enumerate(outcomes.split())
        for attempt, letter in enumerate(word, 1)
    ]


def priced(agent, outcomes, cost, **fields):
    """`matrix`, where a trial costs about `cost`, or `cost(trial)`, give or take 20%."""
    lottery = random.Random(agent)

    def usage(made):
        return Usage(cost_usd=(cost(made) if callable(cost) else cost) * lottery.uniform(0.8, 1.2))

    return [made.model_copy(update={"usage": usage(made)}) for made in matrix(agent, outcomes, **fields)]


def run_of(made, *, behaviour=(), day=0, **plan):
    """A run whose plan is exactly these trials, unless `plan` says otherwise."""
    names = {
        role: dict.fromkeys(t.agent for t in made if t.role == role) for role in ("baseline", "candidate")
    }
    usual = {
        "run_id": f"run-{day}",
        "kind": "run",
        "started_at": NOON + timedelta(days=day),
        "agentcompat_version": "0",
        "baseline": next(iter(names["baseline"]), None),
        "candidates": [name for name in names["candidate"] if name],
        "tasks": list(dict.fromkeys(each.task for each in made)),
        "trials": max((each.attempt for each in made), default=1),
    }
    return Run(Path("/absent/run"), Plan(**usual | plan), tuple(made), tuple(behaviour))


def stored(project, run):
    """Save a run as `run` would, and return its folder."""
    planned = {each.task: PlannedTask(commit=each.commit, policy=each.policy) for each in run.trials}
    plan = run.plan.model_copy(update={"planned": planned} if run.plan.kind in ("run", "regrade") else {})
    writer = Store(project / ".agentcompat").create(plan)
    for each in run.trials:
        if each.outcome != "NOT_RUN" or each.stopped:
            writer.save(each)
    return writer.folder
