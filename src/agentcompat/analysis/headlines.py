"""The first sentences of a report: why its status is what it is."""

from collections import Counter
from collections.abc import Sequence

from agentcompat.analysis.comparison import Comparison
from agentcompat.analysis.explanations import finding, limit_finding, metric_changes
from agentcompat.analysis.metrics import SAVINGS
from agentcompat.analysis.summary import AgentSummary
from agentcompat.analysis.tags import NOT_GENERATED, TagResult
from agentcompat.analysis.words import OUTCOMES, name, points
from agentcompat.common.text import counted, listed
from agentcompat.records.run import GENERATED
from agentcompat.records.trial import Outcome

_MOST_CLAUSES = 2


def whole_headline(tags: Sequence[TagResult], reason: str, advice: str) -> str:
    """Generated tasks are not a team's real work, so where a run mixes the two kinds, each one's result comes first."""
    by_name = {tag.tag: tag for tag in tags}
    apart = []
    if NOT_GENERATED in by_name:
        apart = [
            f"Passed on {_scores(by_name[GENERATED], 'generated task')}.",
            f"On {_scores(by_name[NOT_GENERATED], 'other task')}.",
            "The verdict counts both kinds.",
        ]
    return " ".join(filter(None, [*apart, reason, advice]))


def _scores(tag: TagResult, noun: str) -> str:
    decided = {
        each.candidate: f" ({each.conclusion})" for each in tag.comparisons if each.conclusion != "undecided"
    }
    passed = (
        f"{name(each.agent)} {each.passed:,}/{each.valid:,}{decided.get(each.agent or '', '')}"
        for each in tag.agents
    )
    return f"{counted(len(tag.tasks), noun)}: {listed(passed)}"


def regression_headline(comparisons: Sequence[Comparison], recommended: tuple[str, str] | None = None) -> str:
    """Why the gate decides as it does. `recommended` is the pair that the recommendation describes."""
    others = [each for each in comparisons if (each.baseline, each.candidate) != recommended]
    sentences = []
    if too_few := [
        each.candidate for each in comparisons if not (each.enough_trials or each.hinges_on_unjudged)
    ]:
        sentences.append(f"Too few trials were valid and comparable to judge {listed(too_few)}.")
    if hinging := [each.candidate for each in comparisons if each.hinges_on_unjudged]:
        sentences.append(
            f"Whether {listed(hinging)} got worse depends on patches that could not be judged; "
            "`agentcompat regrade` tries them again."
        )
    for each in comparisons:
        unknown = each.limits("unknown") if each.enough_trials else ()
        sentences += [limit_finding(each, name) for name in (*unknown, *each.limits("exceeded"))]
    if len(worse := [each for each in others if each.conclusion == "worse"]) > _MOST_CLAUSES:
        sentences.append(
            f"Worse than the baseline on these tasks: {listed(each.candidate for each in worse)}."
        )
    else:
        sentences += map(finding, worse)
    if sentences or any(each.conclusion == "worse" for each in comparisons):
        return " ".join(sentences)
    if drops := {
        each.candidate: each.detectable_drop or 1 for each in others if each.conclusion == "undecided"
    }:
        whose, drop = f" for {listed(drops)}" if recommended else "", points(max(drops.values()))
        sentences.append(f"Undecided{whose}: a drop of less than about {drop} could have gone unseen.")
    elif not recommended:
        sentences += map(finding, others[:_MOST_CLAUSES])
    if not recommended:
        for each in others[:_MOST_CLAUSES]:
            if changes := metric_changes(each, SAVINGS):
                sentences.append(f"{each.candidate} {' and '.join(changes.values())}.")
    return " ".join(sentences)


def trials_headline(agents: Sequence[AgentSummary]) -> str:
    """How the trials ended, for all agents but a baseline that only passed or failed."""
    reported = [
        agent
        for agent in agents
        if agent.outcomes and (agent.role != "baseline" or agent.outcomes.keys() - {"PASS", "CONTRACT_FAIL"})
    ]
    if len(reported) <= _MOST_CLAUSES:
        return " ".join(map(_endings, reported)) or "No candidate has a trial."
    flawless = [name(agent.agent) for agent in reported if agent.outcomes.keys() == {"PASS"}]
    if len(flawless) == len(reported):
        return "Every trial of every candidate passed."
    rest = sum(
        (Counter(agent.outcomes) for agent in reported if agent.agent not in flawless), Counter[Outcome]()
    )
    if flawless:
        return f"Only {listed(flawless)} passed every trial. Of the others' {_parts(rest)}."
    return f"Of {len(reported)} agents' {_parts(rest)}."


def _endings(agent: AgentSummary) -> str:
    who = "The change" if agent.agent is None else agent.agent
    if agent.outcomes == {"CONTRACT_FAIL": 1}:
        if agent.needs_review:
            return f"{who} needs review: it changes what existing tests expect, and nothing else is wrong."
        return f"{who} failed {listed(agent.failed_checks) or 'a check'}."
    if len(agent.outcomes) == 1:
        ((outcome, times),) = agent.outcomes.items()
        return f"{who} {OUTCOMES[outcome]}{f' in all {times:,} trials' if times > 1 else ''}."
    return f"Of {who}'s {_parts(Counter(agent.outcomes))}."


def _parts(counts: Counter[Outcome]) -> str:
    parts = (f"{counts[outcome]:,} {phrase}" for outcome, phrase in OUTCOMES.items() if counts[outcome])
    return f"{counted(counts.total(), 'trial')}, {', '.join(parts)}"
