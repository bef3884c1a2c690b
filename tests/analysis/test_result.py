import pytest

from agentcompat.analysis import explanations, words
from agentcompat.analysis.result import analyse
from agentcompat.records.attempt import Usage
from agentcompat.stats.sequential import trial_order
from tests.support.trials import execution, matrix, run_of, trial


def result_of(old, new, **plan):
    return analyse(run_of(matrix("old", old) + matrix("new", new), **plan))


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("", "P P", 0),
        ("", "P F", 1),
        ("F F", "P P", 0),
        ("P P", "F P", 1),
        *(("", f"F {letter}", 2) for letter in "ATIN"),
        *((f"P {letter}", "P P", 2) for letter in "ATIN"),
        ("P", "", 2),
        ("", "", 2),
    ],
)
def test_status_when_all_must_pass(old, new, status):
    result = result_of(old, new)
    assert (result.status, result.verdict) == (status, ["PASS", "FAIL", "ERROR"][status])


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("P P P P P P", "F F F F F F", 1),
        ("P P P P P P", "A A A T T T", 1),
        ("P P P P P P", "F F F F F P", 0),
        ("A T F F F F", "P P P P P P", 0),
        ("FFFF", "FFFF", 0),
        ("PPP PPP PPI", "PPP IPP PPP", 0),
        ("P P P P P P", "F F F F F I", 2),
        ("I I I I I I", "P P P P P P", 2),
        ("P" * 20, "P" * 5 + "N" * 15, 2),
        ("P" * 20, "F" * 5 + "N" * 15, 1),
    ],
)
def test_status_under_the_regression_gate(old, new, status):
    assert result_of(old, new, gate="regression").status == status


def test_too_few_trials_of_one_candidate_outrank_anothers_regression():
    trials = matrix("old", "P" * 8) + matrix("new", "F" * 8) + matrix("other", "I" * 8)
    result = analyse(run_of(trials, gate="regression"))
    assert result.status == 2
    assert "to judge other" in result.headline
    assert "new is worse" in result.headline


def test_a_check_is_gated_by_its_checks_whatever_the_contracts_gate():
    result = analyse(run_of([trial("CONTRACT_FAIL", agent=None)], kind="check", gate="regression"))
    assert (result.status, result.headline) == (1, "The change failed tests.")


@pytest.mark.parametrize(
    ("gate", "new", "status"),
    [("regression", "F", 0), ("regression", "I", 2), ("all", "F", 1), ("all", "", 0)],
)
def test_a_shard_leaves_the_comparison_to_the_whole(gate, new, status):
    result = result_of("P" * len(new), new, gate=gate, shard=(1, 2), baseline="old", candidates=["new"])
    assert (result.status, result.comparisons) == (status, ())


def test_one_trial_each_says_nothing():
    result = result_of("P", "F")
    (comparison,) = result.comparisons
    assert (comparison.difference, comparison.interval, comparison.conclusion) == (-1, (-1, 1), "undecided")
    assert result.agents[1].interval == pytest.approx((0, 0.79), abs=0.005)
    assert "no drop could be detected" in " ".join(explanations.explain(comparison))


@pytest.mark.parametrize(
    ("tasks", "trials", "conclusions"),
    [(3, 1, ("undecided", "undecided")), (3, 10, ("worse", "undecided")), (30, 1, ("worse", "worse"))],
)
def test_repeating_three_tasks_is_not_thirty_tasks(tasks, trials, conclusions):
    (found,) = result_of(f"{'P' * trials} " * tasks, f"{'F' * trials} " * tasks).comparisons
    assert (found.conclusion, found.beyond_these_tasks) == conclusions
    assert found.more_tasks == (3 if tasks == 3 else None)


def test_a_second_candidate_raises_the_bar():
    trials = matrix("old", "P " * 6) + matrix("new", "F " * 6)
    assert analyse(run_of(trials)).comparisons[0].conclusion == "worse"
    assert analyse(run_of(trials + matrix("other", "P " * 6))).comparisons[0].conclusion == "undecided"


def test_undecided_does_not_read_as_no_regression():
    result = result_of("PPPPF " * 4, "PPPFF " * 4, gate="regression")
    said = " ".join(explanations.explain(result.comparisons[0]))
    assert "20 points behind" in said
    assert "does not show that the two are equal" in said
    assert "more trials of each task" in said
    assert result.headline == "Undecided: a drop of less than about 48 points could have gone unseen."


def test_a_better_candidate_is_named_with_its_margin():
    result = result_of("F " * 8, "P " * 8, gate="regression")
    assert result.headline.startswith("new is better than old on these tasks, by 100 points")


def test_a_run_that_could_stop_early_is_held_to_the_test_for_repeated_looks():
    assert result_of("P " * 8, "F " * 8).comparisons[0].conclusion == "worse"
    (early,) = result_of("P " * 8, "F " * 8, stop_when_decided=True).comparisons
    assert (early.conclusion, early.sequential, early.p_value) == ("undecided", True, None)


@pytest.mark.parametrize(("gate", "status"), [("regression", 0), ("all", 0)])
def test_trials_saved_by_stopping_are_no_error(gate, status):
    trials = []
    for position, (task, attempt) in enumerate(trial_order("abc", 10)):
        for agent, role, outcome in (("old", "baseline", "CONTRACT_FAIL"), ("new", "candidate", "PASS")):
            ending = {"outcome": outcome} if position < 10 else {"outcome": "NOT_RUN", "stopped": "decided"}
            trials.append(trial(task=task, attempt=attempt, agent=agent, role=role, **ending))
    result = analyse(run_of(trials, gate=gate, stop_when_decided=True))
    assert (result.status, result.comparisons[0].conclusion) == (status, "better")
    assert result.comparisons[0].beyond_these_tasks == "undecided"
    assert [agent.spared for agent in result.agents] == [20, 20]


def test_trials_with_no_fair_chance_enter_no_rate_and_are_shown():
    (agent,) = result_of("", "PFIN PATP").agents
    assert (agent.passed, agent.valid, agent.pass_rate) == (3, 6, 0.5)
    assert (agent.outcomes["INFRA_ERROR"], agent.outcomes["NOT_RUN"]) == (1, 1)
    assert (agent.causes, agent.failed_checks) == ({"rate_limit": 1}, {"tests": 1})
    assert agent.pass_at_k == pytest.approx({1: 0.5, 2: (1 + 5 / 6) / 2})
    assert agent.pass_all_k == pytest.approx({1: 0.5, 2: (0 + 1 / 6) / 2})


def test_an_agent_with_no_valid_trial_has_no_rate():
    (agent,) = result_of("", "I").agents
    assert (agent.pass_rate, agent.interval, agent.cost_usd) == (None, None, None)


def test_cost_per_success_includes_the_failures():
    usage = Usage(cost_usd=0.5, cost_source="agent", subscription=True, input_tokens=10, output_tokens=1)
    (agent,) = analyse(run_of(matrix("new", "PFTPI", usage=usage, execution=execution(30), retries=1))).agents
    assert (agent.cost_usd, agent.cost_per_success_usd, agent.mean_seconds, agent.retries) == (2.5, 1, 30, 5)
    assert (agent.input_tokens, agent.cached_input_tokens) == (50, None)
    assert (
        words.cost_basis(agent) == "from the agent's own figure; the API's equivalent, under a subscription"
    )


def test_one_unknown_cost_makes_the_sum_unknown():
    (agent,) = analyse(run_of([trial(usage=Usage(cost_usd=1)), trial(attempt=2)])).agents
    assert (agent.cost_usd, agent.cost_per_success_usd) == (None, None)
    assert words.cost_basis(agent) == "unknown for 1 of 2 trials"


def test_rounding_never_hides_a_failure_or_a_cost():
    assert [words.percent(rate) for rate in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]
    assert [words.dollars(cost) for cost in (None, 0, 1e-6, 0.004)] == [
        "unknown",
        "$0.00",
        "<$0.0001",
        "$0.0040",
    ]
