"""What agents did, and results by tag, as sentences and tables that every format can show."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from agentcompat.analysis import activity_words, words
from agentcompat.analysis.activity import COUNTS, HABITS, Share
from agentcompat.analysis.result import Result
from agentcompat.analysis.summary import AgentSummary
from agentcompat.analysis.tags import TagResult, TagScore
from agentcompat.common.text import counted, listed
from agentcompat.records.trial import Trial

if TYPE_CHECKING:
    from agentcompat.analysis.history import AgentHistory

_MOST_ROWS = 30


class Table(NamedTuple):
    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def highlights(result: Result) -> list[str]:
    """For a summary: how each candidate's habits differ, as `explain` also says, and then `notes`."""
    changes = (activity_words.changes_sentence(each.activity, each.candidate) for each in result.comparisons)
    return [*filter(None, changes), *notes(result)]


def notes(result: Result) -> list[str]:
    """What a reader should learn without opening a table, the most important first."""
    return [
        *_uses(result.agents),
        *_false_claims(result),
        *_tag_findings(result.tags),
        *_usual_failure(result.agents),
    ]


def tables(result: Result) -> list[Table]:
    made = (_tag_table(result), _habit_table(result), _failure_table(result.agents))
    return [table for table in made if table.rows]


def trial_facts(trial: Trial) -> list[str]:
    """What one trial's agent did, as far as is known."""
    activity, facts = trial.activity, []
    if activity.tool_calls is not None:
        parts = {"read": activity.reads, "search": activity.searches, "edit": activity.edits}
        counts = [
            counted(count or 0, noun, "searches" if noun == "search" else None)
            for noun, count in parts.items()
        ]
        facts.append(f"{counted(activity.tool_calls, 'tool call')}: {', '.join(counts)}")
    if activity.ran_tests is not None:
        order = {True: " after its last edit", False: ", but not after its last edit", None: ""}
        ran = f"ran the tests{order[activity.tested_after_last_edit]}"
        facts.append(ran if activity.ran_tests else "did not run the tests")
    if activity.claimed_success_but_failed:
        facts.append(f'claimed success and failed: "{activity.claim}"')
    named = {
        "commands that failed": [failure.command for failure in activity.failures or ()],
        "stray files": activity.stray_files,
        "skills": activity.skills,
        "MCP tools": activity.mcp_tools,
        "subagents": activity.subagents,
    }
    return facts + [f"{label}: {listed(names)}" for label, names in named.items() if names]


def history_table(history: "AgentHistory") -> Table:
    """The habits that the agent showed in some run, as a share of each run's trials."""
    points = history.points
    names = list(
        dict.fromkeys(name for point in points for name, share in point.habits.items() if share.trials)
    )
    rows = [[point.run_id, *(_share(point.habits.get(name)) for name in names)] for point in points]
    headings = ["run", *map(activity_words.habit, names)]
    return Table(f"What {history.agent} did", "share of trials", headings, rows if names else [])


def _uses(agents: Sequence[AgentSummary]) -> Iterator[str]:
    for name in _under_test(agents):
        holders = [agent for agent in agents if name in agent.activity.given]
        uses = {words.name(agent.agent): agent.activity.habits.get(name) for agent in holders}
        thing = activity_words.extension(name)
        if known := [
            f"{who} in {use.trials:,} of {counted(use.of, 'trial')}" for who, use in uses.items() if use
        ]:
            unused = not any(use and use.trials for use in uses.values())
            warning = " So this run cannot show what using it does." if unused else ""
            yield f"{thing[0].upper()}{thing[1:]} was used by {listed(known)}.{warning}"
        if unknown := [who for who, use in uses.items() if not use]:
            yield f"Whether {listed(unknown)} used {thing} is unknown: no tool calls were reported."


def _under_test(agents: Sequence[AgentSummary]) -> list[str]:
    return sorted({name for agent in agents for name in agent.activity.under_test})


def _false_claims(result: Result) -> Iterator[str]:
    for agent in result.agents:
        own = [
            trial
            for trial in result.run.trials
            if trial.agent == agent.agent and trial.outcome == "CONTRACT_FAIL"
        ]
        if claims := [trial.activity.claim for trial in own if trial.activity.claimed_success_but_failed]:
            trials = (
                f"{len(claims):,} of its {len(own):,} failed trials" if len(own) > 1 else "its failed trial"
            )
            yield f'{words.name(agent.agent)} claimed success in {trials}: "{claims[0]}"'


def _tag_findings(tags: Sequence[TagResult]) -> Iterator[str]:
    for tag in tags:
        for each in tag.comparisons:
            if each.conclusion != "undecided" and each.difference is not None:
                gap = f"{each.conclusion} than {each.baseline} by {words.points(each.difference)}"
                yield f"On tasks tagged {tag.tag}, {each.candidate} is {gap}."


def _usual_failure(agents: Sequence[AgentSummary]) -> Iterator[str]:
    failing = [(command, agent) for agent in agents for command in agent.activity.failing_commands[:1]]
    if failing:
        command, agent = max(failing, key=lambda pair: pair[0].trials)
        if command.trials > 1:
            where = f"{command.trials:,} of {words.name(agent.agent)}'s {agent.valid:,} trials"
            yield f"The command that failed most was `{command.command}`, in {where}."


def _habit_table(result: Result) -> Table:
    agents = result.agents
    decided = {
        (each.candidate, name): {"higher": " ▲", "lower": " ▼"}[change.conclusion]
        for each in result.comparisons
        for name, change in each.activity.items()
        if change.conclusion != "undecided"
    }

    def cell(agent: AgentSummary, name: str) -> str:
        mean = agent.activity.means.get(name)
        figure = _share(agent.activity.habits.get(name)) if mean is None else f"{mean:,.1f}"
        return figure + decided.get((agent.agent or "", name), "")

    used = {name for agent in agents for name, share in agent.activity.habits.items() if share.trials}
    extensions = dict.fromkeys([*_under_test(agents), *sorted(used.difference(HABITS))])
    labels = {name: f"{name.replace('_', ' ')} a trial" for name in COUNTS}
    labels |= {name: activity_words.habit(name) for name in (*HABITS, *extensions)}
    rows = [
        [label, *(cell(agent, name) for agent in agents)]
        for name, label in labels.items()
        # Without tool calls, a table of claims and stray files that are all 0 would be noise.
        if name in used or any(agent.activity.means and cell(agent, name) != "-" for agent in agents)
    ]
    note = "▲ and ▼ differ from the baseline beyond chance" if decided else "counted from the transcripts"
    return Table("What the agents did", note, ["activity", *_names(agents)], rows[:_MOST_ROWS])


def _failure_table(agents: Sequence[AgentSummary]) -> Table:
    failing = [(command, agent) for agent in agents for command in agent.activity.failing_commands]
    rows = [
        [command.command, words.name(agent.agent), f"{command.trials:,}/{agent.valid:,}", command.message]
        for command, agent in sorted(failing, key=lambda pair: -pair[0].trials / pair[1].valid)
    ]
    headings = ["command", "agent", "trials", "usual last line"]
    return Table("Commands that failed most", "what AGENTS.md should explain", headings, rows[:_MOST_ROWS])


def _tag_table(result: Result) -> Table:
    def cell(tag: TagResult, score: TagScore) -> str:
        if not score.valid:
            return "-"
        findings = (each.conclusion for each in tag.comparisons if each.candidate == score.agent)
        cost = score.cost_per_success_usd
        parts = (
            f"{score.passed:,}/{score.valid:,} ({words.percent(score.pass_rate)})",
            *(finding for finding in findings if finding != "undecided"),
            *(() if cost is None else (f"{words.dollars(cost)} a success",)),
        )
        return ", ".join(parts)

    rows = [
        [tag.tag, f"{len(tag.tasks):,}", *(cell(tag, score) for score in tag.agents)] for tag in result.tags
    ]
    return Table("By tag", "trials passed", ["tag", "tasks", *_names(result.agents)], rows)


def _names(agents: Sequence[AgentSummary]) -> list[str]:
    return [words.name(agent.agent) for agent in agents]


def _share(share: Share | None) -> str:
    return f"{words.percent(share.rate)} ({share.trials:,}/{share.of:,})" if share else "-"
