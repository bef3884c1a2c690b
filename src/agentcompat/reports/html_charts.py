"""Where each mark of a chart goes, as a share of its width and height, so that it fits any screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, log10
from typing import TYPE_CHECKING, NamedTuple

from agentcompat.analysis import words
from agentcompat.analysis.result import Result
from agentcompat.analysis.summary import AgentSummary
from agentcompat.stats.rates import Interval

if TYPE_CHECKING:
    from agentcompat.analysis.history import AgentHistory, Point

MOST_RUNS = 200

_RATE_TICKS = [(share / 4, f"{share / 4:.0%}") for share in range(5)]
_LABEL_HEIGHT = 0.075
_LABEL_WIDTH = 0.35
_LONGEST_LABEL = 26
_MOST_TICKS = 4


class Mark(NamedTuple):
    x: float
    y: float
    """From the bottom."""
    about: str
    interval: Interval | None = None
    kind: str = "candidate"
    joined: bool = False
    """To the mark before it."""
    label: str = ""
    label_y: float = 0


@dataclass(frozen=True)
class Chart:
    marks: Sequence[Mark]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    events: Sequence[tuple[float, str]] = ()
    """Vertical lines, each with its label or none."""


def percent(share: float) -> str:
    return f"{share * 100:.2f}%"


def cost_against_rate(agents: Sequence[AgentSummary]) -> Chart | None:
    costs = [
        (agent, agent.cost_usd / agent.valid)
        for agent in agents
        if agent.cost_usd is not None and agent.valid
    ]
    if not costs:
        return None
    top, ticks = _dollar_axis(max(cost for _, cost in costs))
    marks = []
    for agent, cost in costs:
        name, rate = words.name(agent.agent), agent.pass_rate or 0
        about = f"{name}: {words.percent(rate)} passed, at {words.dollars(cost)} a trial"
        marks.append(Mark(cost / top, rate, about, agent.interval, agent.role, label=name))
    return Chart(_with_labels_apart(marks), ticks, _RATE_TICKS)


def two_runs(result: Result) -> Chart:
    """For `compare`: each agent's pass rate in the first run and in the second."""
    agents, marks = {agent.agent: agent for agent in result.agents}, []
    for number, comparison in enumerate(result.comparisons):
        shift = 0.1 * (number + 1) / (len(result.comparisons) + 1) - 0.05
        old, new = agents[comparison.baseline], agents[comparison.candidate]
        if old.pass_rate is None or new.pass_rate is None:
            continue
        name = comparison.candidate.rpartition("@")[0]
        kind = "regression" if comparison.conclusion == "worse" else "candidate"
        marks += [
            Mark(0.1 + shift, old.pass_rate, _about(old), old.interval, "baseline"),
            Mark(0.5 + shift, new.pass_rate, _about(new), new.interval, kind, True, name),
        ]
    return Chart(_with_labels_apart(marks), [(0.1, "first run"), (0.5, "second run")], _RATE_TICKS)


def rate_trend(history: "AgentHistory") -> Chart:
    regressed = {regression.run_id for regression in history.regressions}
    marks, policy = [], None
    for x, point in _spread(history):
        if point.pass_rate is not None:
            about = (
                f"{point.run_id}: {point.passed:,}/{point.valid:,}. {words.what_differed(point.changes, 3)}"
            )
            kind = "regression" if point.run_id in regressed else "candidate"
            marks.append(Mark(x, point.pass_rate, about, point.interval, kind, point.policy == policy))
            policy = point.policy
    return Chart(marks, _dates(history), _RATE_TICKS, _upgrades(history))


def cost_trend(history: "AgentHistory") -> Chart | None:
    known = [
        (x, point, cost) for x, point in _spread(history) if (cost := point.cost_per_success_usd) is not None
    ]
    if not known:
        return None
    top, ticks = _dollar_axis(max(cost for *_, cost in known))
    marks, policy = [], None
    for x, point, cost in known:
        marks.append(
            Mark(x, cost / top, f"{point.run_id}: {words.dollars(cost)}", joined=point.policy == policy)
        )
        policy = point.policy
    return Chart(marks, _dates(history), ticks, _upgrades(history))


def _with_labels_apart(marks: Sequence[Mark]) -> list[Mark]:
    """Each label sits at its mark's height, or below a neighbour's label, but never below the axis."""
    labelled = sorted((each for each in enumerate(marks) if each[1].label), key=lambda each: -each[1].y)
    placed: dict[int, Mark] = {}
    for index, mark in labelled:
        near = [other.label_y for other in placed.values() if abs(other.x - mark.x) < _LABEL_WIDTH]
        lowest = (len(labelled) - len(placed) - 1) * _LABEL_HEIGHT
        height = max(lowest, min([mark.y, *(y - _LABEL_HEIGHT for y in near)]))
        # Names from `compare` differ only at their ends.
        label = mark.label if len(mark.label) <= _LONGEST_LABEL else f"{mark.label[:18]}…{mark.label[-7:]}"
        placed[index] = mark._replace(label=label, label_y=min(1, height))
    return [placed.get(index, mark) for index, mark in enumerate(marks)]


def _about(agent: AgentSummary) -> str:
    return f"{agent.agent}: {agent.passed:,}/{agent.valid:,}"


def _spread(history: "AgentHistory") -> list[tuple[float, "Point"]]:
    points = history.points[-MOST_RUNS:]
    return [((number + 0.5) / len(points), point) for number, point in enumerate(points)]


def _dates(history: "AgentHistory") -> list[tuple[float, str]]:
    spread = _spread(history)
    step = max(1, -(-len(spread) // _MOST_TICKS))
    return [(x, f"{point.started_at:%d %b}") for x, point in spread[step // 2 :: step]]


def _upgrades(history: "AgentHistory") -> list[tuple[float, str]]:
    """Where the CLI's version, the model or the instructions changed."""
    spread = [(x, point) for x, point in _spread(history) if point.valid]
    events, labelled = [], -1.0
    for (left, old), (right, new) in pairwise(spread):
        facts = (
            (old.agent_version != new.agent_version, new.agent_version),
            (old.model != new.model, new.model),
            (old.instructions != new.instructions, "instructions"),
        )
        if changed := [label or "" for differs, label in facts if differs]:
            x = (left + right) / 2
            roomy = x - labelled > 0.2
            events.append((x, changed[0][:14] if roomy else ""))
            labelled = x if roomy else labelled
    return events


def _dollar_axis(most: float) -> tuple[float, list[tuple[float, str]]]:
    """A round top, with its ticks."""
    most = max(most, 0.001)
    unit = 10.0 ** floor(log10(most / _MOST_TICKS))
    step = next(unit * factor for factor in (1, 2, 3, 4, 5, 10, 20) if unit * factor * _MOST_TICKS > most)
    places = max(2, -floor(log10(step))) if step < 1 else 0
    return step * _MOST_TICKS, [(n / _MOST_TICKS, f"${n * step:,.{places}f}") for n in range(_MOST_TICKS + 1)]
