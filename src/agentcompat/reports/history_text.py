"""What reports say of a history, as plain text that each format must still escape."""

from typing import TYPE_CHECKING

from agentcompat.analysis import explanations, words
from agentcompat.common.text import counted

if TYPE_CHECKING:
    from agentcompat.analysis.history import Point, RunHistory, Totals

TOTALS_HEADINGS = ("passed", "rate", "95% interval", "per success")


def totals_row(totals: "Totals") -> list[str]:
    return [
        f"{totals.passed:,}/{totals.valid:,}",
        words.percent(totals.pass_rate),
        words.percent_range(totals.interval),
        words.dollars(totals.cost_per_success_usd) if totals.passed else "-",
    ]


def history_headline(history: "RunHistory") -> str:
    """The history's first line. It claims "no regression" only for runs that were compared."""
    if not history.agents:
        return "No stored run has trials by an agent. Make one with `agentcompat run`."
    regressions = sum(len(agent.regressions) for agent in history.agents)
    if not regressions and not any(agent.compared_runs for agent in history.agents):
        return "Nothing was compared: no agent has two runs of a task under one policy."
    skipped = len({each.run_id for agent in history.agents for each in agent.uncompared})
    unseen = f"{counted(skipped, 'run')} could not be fully compared with earlier ones."
    if regressions:
        return (
            f"{counted(regressions, 'regression')} in {counted(history.runs, 'run')}."
            + f" {unseen}" * bool(skipped)
        )
    if skipped:
        return f"{unseen} The rest show no regression."
    return "No drop was beyond chance, which does not rule out a small one."


def untested_falls(history: "RunHistory") -> list[str]:
    """Explain each agent's latest drops in runs that could not be compared."""
    falls = ([each.explanation for each in agent.uncompared if each.fell] for agent in history.agents)
    return [explanation for own in falls for explanation in own[-3:]]


def point_notes(point: "Point", regressed: bool) -> str:
    notes = [
        "REGRESSION" * regressed,
        point.worse_than and f"worse than {point.worse_than}",
        point.regrade_of and f"regrade of {point.regrade_of}",
        words.unjudged(point.unjudged) * bool(point.unjudged),
        f"{point.unfair:,} had no fair chance" * bool(point.unfair),
        f"new policy ({', '.join(point.changes.policy)})" * bool(point.changes.policy),
        explanations.what_differed(point.changes, 3),
        point.habit_changes,
    ]
    return "; ".join(filter(None, notes))
