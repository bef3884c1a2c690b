"""False alarms and power of the comparisons of cost and effort, on simulated runs that `analyse` reads."""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from math import inf, log, sqrt
from pathlib import Path

from agentcompat.analysis.result import Result, analyse
from agentcompat.records.activity import Activity
from agentcompat.records.attempt import Environment, Execution, Usage
from agentcompat.records.run import Plan, Run
from agentcompat.records.trial import Trial
from benchmarks.harness import Row

RUNS = 1000
BEGAN = datetime(2026, 1, 1, tzinfo=UTC)
SIGMA = sqrt(log(1 + 0.35**2))  # of a logarithm, where the amount varies by 35%
ENVIRONMENT = Environment(sandbox="none")


@dataclass(frozen=True)
class Agent:
    factor: float = 1
    """What it uses, for each unit that an ordinary agent does."""
    runaways: float = 0
    """The share of trials that use ten times as much."""
    gives_up: float = 0
    """The share of trials that it abandons, having used a twentieth."""
    time_limit: float = inf
    """In units of the task's usual time. A trial that is stopped reports no usage."""


class Simulation:
    def __init__(self, folder: Path) -> None:
        self._lottery = random.Random(2026)
        self._patch = cache(lambda lines: write_patch(folder, lines))

    def results(self, *agents: Agent, tasks: int = 20, trials: int = 3) -> Iterator[Result]:
        """The first agent is the baseline. Tasks differ tenfold in size, and many nearly always pass or fail."""
        names = [f"agent-{number}" for number in range(len(agents))]
        plan = Plan(
            run_id="simulated",
            kind="run",
            started_at=BEGAN,
            agentcompat_version="0",
            gate="regression",
            max_increase={"cost_usd": 0.2},
            baseline=names[0],
            candidates=tuple(names[1:]),
        )
        for _ in range(RUNS):
            made = []
            for task in range(tasks):
                size, chance = self._lottery.lognormvariate(0, 0.8), self._lottery.betavariate(0.7, 0.7)
                for name, agent in zip(names, agents, strict=True):
                    for attempt in range(1, trials + 1):
                        slot = {"task": str(task), "agent": name, "attempt": attempt, "role": plan.role(name)}
                        made.append(Trial(**slot, **self._work(agent, size, chance)))
            yield analyse(Run(Path(), plan, tuple(made)))

    def _work(self, agent: Agent, size: float, chance: float) -> dict[str, object]:
        lottery, factor = self._lottery, agent.factor
        outcome = "PASS" if lottery.random() < chance else "CONTRACT_FAIL"
        if lottery.random() < agent.runaways:
            factor *= 10
        if lottery.random() < agent.gives_up:
            factor, outcome = factor / 20, "CONTRACT_FAIL"
        # The five vary independently, which gives more false alarms than metrics that move together.
        cost, time, tokens, calls, lines = (
            size * factor * lottery.lognormvariate(0, SIGMA) for _ in range(5)
        )
        usage = Usage(cost_usd=cost, output_tokens=round(5000 * tokens))
        if time > size * agent.time_limit:
            time, outcome, usage = size * agent.time_limit, "TIMEOUT", Usage()
        ended = BEGAN + timedelta(seconds=200 * time)
        return {
            "outcome": outcome,
            "usage": usage,
            "activity": Activity(tool_calls=round(30 * calls)),
            "patch": self._patch(round(30 * lines)),
            "execution": Execution(
                argv=(), started_at=BEGAN, finished_at=ended, exit_code=0, stdout=Path(), stderr=Path()
            ),
            "environment": ENVIRONMENT,
            "commit": "c0ffee",
            "policy": "policy",
            "finished_at": ended,
        }


def write_patch(folder: Path, lines: int) -> Path:
    file = folder / f"{lines}.diff"
    file.write_text(f"diff --git a/a b/a\n@@ -0,0 +1,{lines} @@\n" + "+a\n" * lines)
    return file


def any_metric_differs(result: Result) -> bool:
    return any(
        each.conclusion != "undecided" for pair in result.comparisons for each in pair.metrics.values()
    )


def cost_is(conclusion: str) -> Callable[[Result], bool]:
    return lambda result: result.comparisons[0].direction("cost_usd") == conclusion


def cost_is_not(conclusion: str) -> Callable[[Result], bool]:
    return lambda result: not cost_is(conclusion)(result)


def over_limit(result: Result) -> bool:
    return bool(result.comparisons[0].limits("exceeded"))


def measure() -> Iterator[Row]:
    usual, runaway, stopped, quitter = (
        Agent(),
        Agent(runaways=0.05),
        Agent(time_limit=1.4),
        Agent(gives_up=0.4),
    )
    alarm = {"some metric called different": (any_metric_differs, 5)}
    advice = {"one recommended": (lambda result: result.recommendation.agent is not None, 10)}
    cases = [
        ("Equal agents", (usual, usual), {}, alarm | advice),
        ("Equal agents, 10 x 1", (usual, usual), {"tasks": 10, "trials": 1}, alarm),
        ("Equal agents, 1 x 6", (usual, usual), {"tasks": 1, "trials": 6}, alarm),
        ("Four equal agents, 10 x 3", (usual,) * 4, {"tasks": 10}, alarm | advice),
        ("Equal agents with runaways", (runaway, runaway), {}, alarm),
        ("Equal agents that time out", (stopped, stopped), {}, alarm),
        ("Equal agents that give up", (quitter, quitter), {}, alarm),
        ("Cheaper only by giving up", (usual, quitter), {}, {"called cheaper": (cost_is("lower"), 5)}),
        ("30% cheaper", (usual, Agent(0.7)), {}, {"missed": (cost_is_not("lower"), 20)}),
        ("30% dearer", (usual, Agent(1.3)), {}, {"missed": (cost_is_not("higher"), 20)}),
        (
            "30% cheaper, with runaways",
            (runaway, Agent(0.7, 0.05)),
            {},
            {"missed": (cost_is_not("lower"), None)},
        ),
        ("20% dearer, `max_increase` 20%", (usual, Agent(1.2)), {}, {"gate failed": (over_limit, 5)}),
        (
            "60% dearer, `max_increase` 20%",
            (usual, Agent(1.6)),
            {},
            {"gate passed": (lambda result: not over_limit(result), 20)},
        ),
    ]
    with tempfile.TemporaryDirectory() as folder:
        simulation = Simulation(Path(folder))
        for situation, agents, matrix, questions in cases:
            counts = dict.fromkeys(questions, 0)
            for result in simulation.results(*agents, **matrix):
                for name, (holds, _) in questions.items():
                    counts[name] += holds(result)
            for name, (_, most) in questions.items():
                yield Row(f"{situation}: {name}", 100 * counts[name] / RUNS, unit="% of runs", target=most)
