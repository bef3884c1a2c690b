"""Cost and the other metrics, `max_increase`, and the recommendation that rests on them."""

import json
import re
from xml.etree import ElementTree

import pytest

from agentcompat.analysis.result import analyse
from agentcompat.analysis.two_runs import compare_runs
from agentcompat.records.activity import Activity
from agentcompat.records.attempt import Usage
from tests.support.reports import diff, rendered
from tests.support.trials import execution, matrix, priced, run_of

SOLID = "PPP " * 20


def result_of(*agents, **plan):
    return analyse(run_of([trial for own in agents for trial in own], **plan))


def cost_of(*agents, **plan):
    return result_of(*agents, **plan).comparisons[0].metrics["cost_usd"]


def test_each_metric_is_in_the_json(tmp_path):
    def agent(name, factor):
        (tmp_path / name).write_text(diff("a.py", "-- a", "++ b") * factor)
        usage = Usage(cost_usd=0.1 * factor, output_tokens=100 * factor)
        used = {"execution": execution(10 * factor), "activity": Activity(tool_calls=4 * factor)}
        return matrix(name, "PP PF PP", usage=usage, patch=tmp_path / name, **used)

    document = json.loads(rendered("json", run_of(agent("old", 1) + agent("new", 3)), tmp_path))
    metrics = document["comparisons"][0]["metrics"]
    assert list(metrics) == ["cost_usd", "seconds", "output_tokens", "tool_calls", "changed_lines"]
    for metric in metrics.values():
        assert [metric["ratio"], *metric["interval"]] == pytest.approx([3, 3, 3])
        assert metric["conclusion"] == "higher"
    low, high = document["agents"][0]["cost_per_success_interval"]
    assert low < document["agents"][0]["cost_per_success_usd"] == pytest.approx(0.12) and high > 0.12


@pytest.mark.parametrize("cost", [0, 0.1, 0.7])
def test_equal_amounts_are_undecided(cost):
    found = cost_of(*(matrix(name, "PPP PP PFP", usage=Usage(cost_usd=cost)) for name in ("old", "new")))
    assert (found.ratio, found.conclusion) == (1, "undecided")


def test_what_is_not_reported_is_unknown_and_too_few_trials_have_no_interval():
    unknown = cost_of(priced("old", SOLID, 1), matrix("new", SOLID))
    few = cost_of(priced("old", "PP", 1), priced("new", "PP", 9))
    assert (unknown.ratio, unknown.interval, unknown.conclusion) == (None, None, "undecided")
    assert (few.ratio > 5, few.interval, few.conclusion) == (True, None, "undecided")


def test_giving_up_is_no_saving():
    quitter = priced("new", "PFF " * 20, lambda trial: 1 if trial.outcome == "PASS" else 0.02)
    result = result_of(priced("old", SOLID, 1), quitter)
    found = result.comparisons[0].metrics["cost_usd"]
    assert (found.ratio < 0.1, found.conclusion) == (True, "undecided")
    assert found.passing_ratio == pytest.approx(1, abs=0.15)
    assert (result.recommendation.agent, "less" in result.headline) == ("old", False)


def test_a_timeout_counts_as_the_most_that_its_task_took():
    def times(trial):  # its own limit is short, and a stopped agent reports no cost
        stopped = trial.outcome == "TIMEOUT"
        used = {
            "execution": execution(5 if stopped else 100),
            "usage": Usage(cost_usd=None if stopped else 1),
        }
        return trial.model_copy(update=used)

    result = result_of(map(times, matrix("old", SOLID)), map(times, matrix("new", "PPT " * 20)))
    for name in ("seconds", "cost_usd"):
        found = result.comparisons[0].metrics[name]
        assert (found.ratio, found.paired_trials, found.conclusion) == (1, 60, "undecided")
        assert found.interval[1] > 1.2


def test_one_runaway_trial_keeps_a_saving_from_being_claimed():
    new = priced("new", SOLID, lambda trial: 90 if trial.slot[::2] == ("task-0", 1) else 0.5)
    found = cost_of(priced("old", SOLID, 1), new)
    assert (found.ratio < 0.6, found.total_ratio > 1, found.conclusion) == (True, True, "undecided")


@pytest.mark.parametrize(
    ("new", "status", "said"),
    [
        (priced("new", SOLID, 2), 1, "new is over the `max_increase` of 20%: it costs"),
        (priced("new", SOLID, 1.21), 0, "Against old, new costs"),
        (priced("new", SOLID, 0.5), 0, "Use new."),
        (matrix("new", SOLID), 2, "cannot be checked: too few trials of new and old report their cost."),
        (
            priced("new", "PPP " * 17 + "FPP " * 3, lambda trial: 1.5 if trial.outcome == "PASS" else 0.001),
            1,
            "where both pass, it costs",
        ),
    ],
)
def test_max_increase(new, status, said, tmp_path):
    plan = {"gate": "regression", "max_increase": {"cost_usd": 0.2}}
    result = result_of(priced("old", SOLID, 1), new, **plan)
    assert (result.status, said in result.headline) == (status, True), result.headline
    case = ElementTree.fromstring(rendered("junit", result.run, tmp_path)).findall(".//testcase")[-1]
    assert case.get("name") == "new is within max_increase of cost_usd"
    assert case[0].tag == ("system-out", "failure", "error")[status]


def test_an_agent_over_its_limit_is_not_recommended_however_well_it_passes():
    plan = {"gate": "regression", "max_increase": {"cost_usd": 0.2}}
    result = result_of(priced("old", "PFF " * 20, 1), priced("new", SOLID, 3), **plan)
    assert (result.status, result.recommendation.agent) == (1, None)


def test_compare_holds_the_second_run_to_its_limits():
    first = run_of(priced("new", SOLID, 1))
    second = run_of(priced("new", SOLID, 2), day=1)
    assert compare_runs(first, second).status == 0
    assert "new@run-1 costs" in compare_runs(first, second).headline
    limited = run_of(second.trials, day=1, max_increase={"cost_usd": 0.5})
    assert compare_runs(first, limited).status == 1


@pytest.mark.parametrize(
    ("old", "new", "cost", "agent", "text"),
    [
        (
            SOLID,
            SOLID,
            0.58,
            "new",
            r"costs 4\d% less \(\d+ to \d+\), and passes at most 9 points fewer. Use new",
        ),
        (SOLID, SOLID, 3, "old", r"new costs \d+% more .*, and passes at most 9 points more. Keep old"),
        ("PPF " * 20, "PFP " * 20, 0.5, None, r"at most \d\d points fewer. Use new if the saving is worth"),
        ("PFF " * 20, SOLID, 3, "new", r"new is better than old .*, and costs \d+% more .* Use new"),
        (SOLID, "PFF " * 20, 0.2, "old", r"new is worse than old .*, and costs \d+% less .* Keep old"),
        (SOLID, SOLID, 30, "old", r"new costs \d\d times more \(\d\d\.\d to \d\d\.\d\), and passes"),
        (SOLID, SOLID, 1, None, r"costs between \d+% less and \d+% more. No agent is clearly the best"),
        (
            "PP " * 4,
            "PP PP FF FF",
            3,
            None,
            r"^Undecided: new is 50 points behind old .*, and costs \d+% more",
        ),
        ("PP " * 4, "PP PP FF FF", 1, None, r"^Undecided: new is 50 points behind old \(.*\). No agent"),
        ("FFF " * 20, "FFF " * 20, 0.1, None, "^$"),
        ("P", "P", 0.1, None, "^$"),
    ],
)
def test_the_recommendation_claims_what_the_intervals_support(old, new, cost, agent, text):
    result = result_of(priced("old", old, 1), priced("new", new, cost), gate="regression")
    assert result.recommendation.agent == agent
    assert re.search(text, result.recommendation.text)
    assert result.recommendation.text in result.headline


def test_time_decides_where_cost_is_unknown():
    result = result_of(
        matrix("old", SOLID, execution=execution(100)), matrix("new", SOLID, execution=execution(40))
    )
    assert (
        "new takes 60% less time (60 to 60), and passes at most 9 points fewer. Use new." in result.headline
    )


def test_several_agents_are_ranked_and_the_beaten_named():
    found = result_of(
        priced("dear-and-poor", "PFF " * 30, 4),
        priced("cheap-and-poor", "PFF " * 30, 0.1),
        priced("dear", "PPP " * 30, 2),
        priced("best", "PPP " * 29 + "PPF", 1),
    ).recommendation
    assert [(each.rank, each.agent, each.beaten_by) for each in found.ranking] == [
        (1, "best", None),
        (2, "dear", None),
        (3, "cheap-and-poor", None),
        (4, "dear-and-poor", "best"),
    ]
    assert "Use best if the saving" in found.text
    assert found.text.endswith("Beaten on both pass rate and cost: dear-and-poor (by best).")


def test_one_lucky_pass_does_not_outrank_a_saving_and_a_saving_does_not_outrank_many_passes():
    costs = {"cheapest": 0.5, "middling": 1, "lucky": 2}
    agents = [
        priced(name, "PPF " * 29 + ("PPP" if name == "lucky" else "PPF"), cost)
        for name, cost in costs.items()
    ]
    ranking = result_of(*agents, priced("poor", "PFF " * 30, 0.01)).recommendation.ranking
    assert [each.agent for each in ranking] == ["cheapest", "middling", "lucky", "poor"]
