"""A result in the terminal, in detail. terminal_summary.py has the short form."""

from collections import Counter
from collections.abc import Sequence

from agentcompat.analysis import explanations, words
from agentcompat.analysis.result import Result, trials_by_agent
from agentcompat.analysis.summary import AgentSummary, scores_by_task
from agentcompat.common.text import counted, listed
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.trial import Trial
from agentcompat.reports import agent_text, remarks, trial_text
from agentcompat.reports.terminal_page import SCREEN_LINES, Page
from agentcompat.reports.terminal_summary import show_conclusion, show_verdict
from agentcompat.reports.terminal_trial import show_trial

_MOST_TRIALS = 8
_MOST_TASKS = 20
_MOST_NOTES = 5


def print_result(result: Result, *, every_trial: bool = False) -> None:
    """Without `every_trial`, a large run shows a few examples of each way in which trials failed."""
    page, run = Page(), result.run
    show_conclusion(page, result)
    if len(run.trials) != 1 or len(result.agents) > 1:
        _agents(page, result.ranked_agents)
    for comparison in result.comparisons:
        page.gap()
        finding, *limits = explanations.explain(comparison)
        page.say(finding, style="bold")
        for sentence in limits:
            page.say(sentence, 1)
    page.gap()
    for note in remarks.notes(result):
        page.say(note)
    if len(run.trials) > 1:
        for table in remarks.tables(result):
            page.titled_table(*table)
        _tasks(page, result, every_trial)
    if not result.compared:
        _trials(page, [trial for trial in run.trials if not trial.needless], every_trial)
    _behaviour(page, run.behaviour, every_trial)
    page.gap()
    if result.compared:
        page.say(f"`agentcompat report {result.compared[1].run_id}` shows the trials", style="dim")
    else:
        page.say(f"run {run.plan.run_id}, stored in {run.folder}", style="dim")
    if page.height > SCREEN_LINES:  # the first line has scrolled away, and a CI log opens at its end
        show_verdict(page, result)
    page.print()


def _trials(page: Page, trials: Sequence[Trial], every_trial: bool) -> None:
    numbered = any(trial.attempt > 1 for trial in trials)
    if every_trial or len(trials) <= _MOST_TRIALS:
        for trial in trials:
            show_trial(page, trial, numbered=numbered)
        return
    groups = trial_text.failures_by_kind(trials)[:_MOST_TRIALS]
    for group in groups:
        show_trial(page, group[0], numbered=numbered, alike=len(group) - 1)
    page.gap()
    page.say(
        f"Shown: {len(groups)} of {len(trials):,} trials. `agentcompat report --all` shows every one.",
        style="dim",
    )
    for warning in (*trial_text.run_warnings(trials)[: 2 * _MOST_NOTES], *_observations(trials)):
        page.say(warning, style="yellow")


def _observations(trials: Sequence[Trial]) -> list[str]:
    notes: Counter[str] = Counter()
    for trial in trials:
        who = words.name(trial.agent)
        if trial.tests and trial.tests.evidence != "per_test_with_canary":
            notes[f"{who}: evidence: {trial_text.EVIDENCE[trial.tests.evidence]}"] += 1
        if direct := sorted({change.name for change in trial.dependency_changes if change.direct}):
            notes[f"{who}: changed dependencies: {listed(direct)}"] += 1
    return [f"{note}, in {counted(times, 'trial')}" for note, times in notes.most_common(_MOST_NOTES)]


def _behaviour(page: Page, pairs: Sequence[Behaviour], every_trial: bool) -> None:
    if not pairs:
        return
    differing = [pair for pair in pairs if pair.probes or trial_text.behaviour_differences(pair)]
    differing.sort(key=lambda pair: not _acts_differently(pair))
    page.gap()
    page.say("Behaviour against the baseline (evidence, never proof of equivalence)", style="bold")
    page.say(f"Differences were seen in {len(differing):,} of {counted(len(pairs), 'pair')} of patches.", 1)
    for pair in differing if every_trial else differing[:_MOST_NOTES]:
        page.say(f"{pair.candidate} and {pair.baseline} on {pair.task}, attempt {pair.attempt}", 1)
        for difference in trial_text.behaviour_differences(pair):
            page.say(difference, 2)
        if shared := (*pair.files.both, *pair.dependencies.both):
            page.say(f"both changed: {listed(shared)}", 2)
        for probe in pair.probes[:_MOST_NOTES]:
            page.say(f"probe whose output differs: {probe.command}", 2)
            outputs = {
                pair.baseline: probe.baseline.splitlines(),
                pair.candidate: probe.candidate.splitlines(),
            }
            lines = enumerate(zip(*outputs.values(), strict=False))
            same = next((number for number, (a, b) in lines if a != b), min(map(len, outputs.values())))
            for agent, output in outputs.items():
                page.say(f"{agent}, from line {same + 1}:", 3)
                page.quote(output[same : same + 3], 3)


def _acts_differently(pair: Behaviour) -> bool:
    crossed = pair.baseline_tests_failing_on_candidate or pair.candidate_tests_failing_on_baseline
    return bool(
        pair.probes or crossed or pair.failing_tests.only_baseline or pair.failing_tests.only_candidate
    )


def _tasks(page: Page, result: Result, every_trial: bool) -> None:
    trials = trials_by_agent(result.run.trials)
    scores = [scores_by_task(trials[agent.agent]) for agent in result.agents]
    tasks = list(dict.fromkeys(trial.task for trial in result.run.trials))
    if len(tasks) < 2:
        return

    def interest(task: str) -> tuple[float, float]:
        rates = [own[task].rate for own in scores if task in own] or [0]
        return min(rates) - max(rates), min(rates)

    shown = tasks if every_trial or len(tasks) <= _MOST_TASKS else sorted(tasks, key=interest)[:_MOST_TASKS]
    page.gap()
    page.table(
        ["task", *(words.name(agent.agent) for agent in result.agents)],
        [[task, *("{}/{}".format(*own[task]) if task in own else "-" for own in scores)] for task in shown],
    )
    if hidden := len(tasks) - len(shown):
        page.say(f"and {counted(hidden, 'more task')}, on which the agents differ no more", style="dim")


def _agents(page: Page, agents: Sequence[AgentSummary]) -> None:
    if not agents:
        return
    page.gap()
    page.table(agent_text.AGENT_HEADINGS, [agent_text.agent_row(agent) for agent in agents])
    for agent in agents:
        if details := agent_text.agent_details(agent):
            page.gap()
            page.say(words.name(agent.agent), style="bold")
            for detail in details:
                page.say(detail, 1)
