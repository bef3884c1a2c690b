"""Where each mark of a chart goes, as a share of its width and height, so that it fits any screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, log, log10
from typing import TYPE_CHECKING, NamedTuple

from agentcompat.analysis import explanations, words
from agentcompat.analysis.result import Result
from agentcompat.analysis.summary import AgentSummary
from agentcompat.reports import agent_text
from agentcompat.stats.rates import Interval

if TYPE_CHECKING:
    from agentcompat.analysis.history import AgentHistory, Point

MOST_RUNS = 200

_RATE_TICKS = [(share / 4, f"{share / 4:.0%}") for share in range(5)]
_MOST_TICKS = 4
_WIDEST_RATIO = 4
# In pixels. Text keeps its size while a chart stretches, so it is laid out for the narrowest chart.
_LEAST_HEIGHT = 170
_LEAST_WIDTH = 260
_LABEL_HEIGHT = 34
_LETTER_WIDTH = 7
_LONGEST_LABEL = 19
_LONGEST_EVENT = 36


class Mark(NamedTuple):
    x: float
    y: float
    """Measured from the bottom."""
    about: str
    interval: Interval | None = None
    kind: str = "candidate"
    joined: bool = False
    """Whether a line joins it to the previous mark."""
    label: str = ""
    figure: str = ""
    """Written under the label, so that marks in one row can be told apart."""
    label_y: float = 0
    x_interval: Interval | None = None


class Upgrade(NamedTuple):
    """A vertical line."""

    x: float
    about: str
    label: str
    """Empty where it would overprint a later one."""
    label_x: float


@dataclass(frozen=True)
class Chart:
    marks: Sequence[Mark]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    upgrades: Sequence[Upgrade] = ()

    @property
    def labelled(self) -> bool:
        """Labels stand in a column to the right of the chart, where they can cover no mark."""
        return any(mark.label for mark in self.marks)

    @property
    def height(self) -> int:
        return _height(self.marks)


def percent(share: float) -> str:
    return f"{share * 100:.2f}%"


def ratio_position(ratio: float) -> float:
    """Place a ratio on a logarithmic axis from 1/4 to 4."""
    return min(1, max(0, 0.5 + log(max(ratio, 1e-9), _WIDEST_RATIO) / 2))


def cost_against_rate(result: Result) -> Chart | None:
    costs = [(agent, cost) for agent in result.agents if (cost := agent.cost_per_success_usd) is not None]
    if not costs:
        return None
    top, ticks = _dollar_axis(max(cost for _, cost in costs))
    marks = []
    for agent, cost in costs:
        name, rate = words.name(agent.agent), agent.pass_rate or 0
        about = f"{name}: {words.percent(rate)} passed, at {agent_text.cost_per_success(agent)} a success"
        if result.compared:
            name = f"{name.rpartition('@')[0]} ({'1st' if agent.role == 'baseline' else '2nd'})"
        ends = agent.cost_per_success_interval
        across = (ends[0] / top, min(1, ends[1] / top)) if ends else None
        marks.append(
            Mark(
                cost / top,
                rate,
                about,
                agent.interval,
                agent.role,
                label=name,
                figure=words.dollars(cost),
                x_interval=across,
            )
        )
    return Chart(_with_labels_apart(marks), ticks[::2], _RATE_TICKS)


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
            Mark(0.15 + shift, old.pass_rate, _about(old), old.interval, "baseline"),
            Mark(
                0.85 + shift,
                new.pass_rate,
                _about(new),
                new.interval,
                kind,
                True,
                name,
                words.percent(new.pass_rate),
            ),
        ]
    return Chart(_with_labels_apart(marks), [(0.15, "first run"), (0.85, "second run")], _RATE_TICKS)


def rate_trend(history: "AgentHistory") -> Chart:
    regressed = {regression.run_id for regression in history.regressions}
    marks, policy = [], None
    for x, point in _spread(history):
        if point.pass_rate is not None:
            about = f"{point.run_id}: {point.passed:,}/{point.valid:,}. {explanations.what_differed(point.changes, 3)}"
            kind = "regression" if point.run_id in regressed else "candidate"
            marks.append(Mark(x, point.pass_rate, about, point.interval, kind, point.policy == policy))
            policy = point.policy
    return Chart(marks, _dates(history), _RATE_TICKS, _upgrades(history))


def cost_trend(history: "AgentHistory") -> Chart | None:
    known = [cost for _, point in _spread(history) if (cost := point.cost_per_success_usd) is not None]
    if not known:
        return None
    top, ticks = _dollar_axis(max(known))
    marks, policy = [], None
    for x, point in _spread(history):
        if (cost := point.cost_per_success_usd) is not None:
            marks.append(
                Mark(x, cost / top, f"{point.run_id}: {words.dollars(cost)}", joined=point.policy == policy)
            )
        elif point.valid and not point.passed:
            marks.append(Mark(x, 1, f"{point.run_id}: no success, at any cost", kind="unbounded"))
        policy = None if cost is None else point.policy
    return Chart(marks, _dates(history), ticks, _upgrades(history))


def _height(marks: Sequence[Mark]) -> int:
    return max(_LEAST_HEIGHT, _LABEL_HEIGHT * sum(bool(mark.label) for mark in marks))


def _with_labels_apart(marks: Sequence[Mark]) -> list[Mark]:
    """Give each label its own row, as close to its mark as possible and above the axis."""
    placed, step, above = list(marks), _LABEL_HEIGHT / _height(marks), 2.0
    labelled = sorted(
        (index for index, mark in enumerate(marks) if mark.label),
        key=lambda index: (-marks[index].y, -marks[index].x),
    )
    for done, index in enumerate(labelled, 1):
        above = max((len(labelled) - done + 0.25) * step, min(marks[index].y, above - step))
        placed[index] = marks[index]._replace(
            label=_abridged(marks[index].label, _LONGEST_LABEL), label_y=above
        )
    return placed


def _abridged(label: str, most: int) -> str:
    """Cut in the middle, since the names of models and runs differ at their ends."""
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-(most // 2) :]}"


def _about(agent: AgentSummary) -> str:
    return f"{agent.agent}: {agent.passed:,}/{agent.valid:,}"


def _spread(history: "AgentHistory") -> list[tuple[float, "Point"]]:
    points = history.points[-MOST_RUNS:]
    return [((number + 0.5) / len(points), point) for number, point in enumerate(points)]


def _dates(history: "AgentHistory") -> list[tuple[float, str]]:
    """Date ticks. The time is added on a second line when the dates alone are ambiguous."""
    spread = _spread(history)
    step = max(1, -(-len(spread) // _MOST_TICKS))
    ticked = spread[step // 2 :: step]
    for form in ("%d %b", "%d %b\n%H:%M", "%d %b\n%H:%M:%S"):
        if len({point.started_at.strftime(form) for _, point in ticked}) == len(ticked):
            return [(x, point.started_at.strftime(form)) for x, point in ticked]
    return [(x, f"{point.started_at:%d %b}\n{point.run_id[-6:]}") for x, point in ticked]


def _upgrades(history: "AgentHistory") -> list[Upgrade]:
    """Where the CLI's version, the model or the instructions changed. The newest are labelled first."""
    spread = [(x, point) for x, point in _spread(history) if point.valid]
    upgrades, free_until = [], 1.0
    for (left, old), (right, new) in reversed(list(pairwise(spread))):
        facts = (
            (old.agent_version != new.agent_version, new.agent_version),
            (old.model != new.model, new.model),
            (old.instructions != new.instructions, "instructions"),
        )
        if changed := [label or "unknown" for differs, label in facts if differs]:
            x, label = (left + right) / 2, _abridged(changed[0], _LONGEST_EVENT)
            half = (len(label) + 1) * _LETTER_WIDTH / _LEAST_WIDTH / 2
            centre = min(max(x, half), 1 - half)
            fits = centre + half <= free_until + 1e-9
            upgrades.append(Upgrade(x, ", ".join(changed), label * fits, centre))
            free_until = centre - half if fits else free_until
    return upgrades


def _dollar_axis(most: float) -> tuple[float, list[tuple[float, str]]]:
    """A round maximum for the axis, and its ticks."""
    most = max(most, 0.001)
    unit = 10.0 ** floor(log10(most / _MOST_TICKS))
    step = next(
        unit * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10, 20) if unit * factor * _MOST_TICKS > most
    )
    places = max(2, -floor(log10(step))) if step < 1 else 0
    return step * _MOST_TICKS, [(n / _MOST_TICKS, f"${n * step:,.{places}f}") for n in range(_MOST_TICKS + 1)]
