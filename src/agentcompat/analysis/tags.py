"""A run's results, split by its tasks' tags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TypeVar

from agentcompat.analysis.comparison import Comparison, compare
from agentcompat.analysis.summary import AgentSummary, summarise
from agentcompat.records.run import GENERATED
from agentcompat.records.trial import Trial
from agentcompat.stats.rates import Interval
from agentcompat.stats.sequential import PairId
from agentcompat.stats.significance import Conclusion

NOT_GENERATED = f"not {GENERATED}"


@dataclass(frozen=True, kw_only=True)
class TagScore:
    agent: str | None
    passed: int
    valid: int
    pass_rate: float | None
    interval: Interval | None
    cost_per_success_usd: float | None


@dataclass(frozen=True, kw_only=True)
class TagComparison:
    baseline: str
    candidate: str
    difference: float | None
    interval: Interval
    conclusion: Conclusion


@dataclass(frozen=True, kw_only=True)
class TagResult:
    tag: str
    tasks: tuple[str, ...]
    agents: tuple[TagScore, ...]
    comparisons: tuple[TagComparison, ...]


Part = TypeVar("Part", TagScore, TagComparison)


def split_by_tag(
    tags: Mapping[str, Sequence[str]],
    trials: Mapping[str | None, Sequence[Trial]],
    agents: Sequence[AgentSummary],
    overall: Sequence[Comparison],
    order: Sequence[PairId] | None,
) -> tuple[TagResult, ...]:
    """`tags` is by task. Each of the `overall` comparisons is made again for each tag."""
    pairs = [(each.baseline, each.candidate) for each in overall]
    tags = _with_generated_apart(tags, {trial.task for own in trials.values() for trial in own})
    names = sorted({tag for own in tags.values() for tag in own})
    results = []
    for tag in names:
        tasks = dict.fromkeys(task for task, own in tags.items() if tag in own)
        tagged = {
            each.agent: [trial for trial in trials[each.agent] if trial.task in tasks] for each in agents
        }
        summaries = (summarise(each.agent, each.role, tagged[each.agent]) for each in agents)
        # Of many slices one is bound to look different, so they share one allowance for false alarms.
        comparisons = (
            compare(*pair, tagged, candidates=len(pairs) * len(names), order=order, metrics=())
            for pair in pairs
        )
        results.append(
            TagResult(
                tag=tag,
                tasks=tuple(tasks),
                agents=tuple(_part(TagScore, each) for each in summaries),
                comparisons=tuple(_part(TagComparison, each) for each in comparisons),
            )
        )
    return tuple(results)


def _with_generated_apart(tags: Mapping[str, Sequence[str]], tasks: set[str]) -> Mapping[str, Sequence[str]]:
    others = sorted(task for task in tasks if GENERATED not in tags.get(task, ()))
    if len(others) == len(tasks):
        return tags
    return {**tags, **{task: (*tags.get(task, ()), NOT_GENERATED) for task in others}}


def _part(kind: type[Part], whole: object) -> Part:
    return kind(**{field.name: getattr(whole, field.name) for field in fields(kind)})
