"""Seeded simulations of cost and the other metrics. Run with -s for the figures in docs/performance.md."""

import random
from math import exp, log, sqrt
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.stats.rates import cost_per_success_interval
from agentcompat.stats.ratios import Correction, TaskAmounts, TrialAmount, compare_amounts
from agentcompat.stats.significance import NORMAL, student_t

RUNS = 400
FIVE_METRICS = Correction(metrics=5)
SIGMA = sqrt(log(1 + 0.35**2))


def usual(lottery):
    """Varies by 35% around 1."""
    return lottery.lognormvariate(-(SIGMA**2) / 2, SIGMA)


def runaway(lottery):
    """One trial in twenty uses ten times as much."""
    return usual(lottery) * (10 if lottery.random() < 0.05 else 1)


def pareto(lottery):
    """Has no finite variance."""
    return lottery.paretovariate(1.5)


def honest(factor=1.0, noise=usual):
    return lambda lottery, size, chance: TrialAmount(
        size * factor * noise(lottery), lottery.random() < chance
    )


def gives_up(lottery, size, chance):
    """Costs what the baseline does, except on the trials that it abandons."""
    if lottery.random() < 0.4:
        return TrialAmount(size * 0.05, passed=False)
    return honest()(lottery, size, chance)


def stopped_at(limit, agent):
    def trial(lottery, size, chance):
        whole = agent(lottery, size, chance)
        return whole if whole.amount < size * limit else TrialAmount(size * limit, False, timed_out=True)

    return trial


def play(lottery, old, new, tasks=20, trials=3):
    """Tasks differ about tenfold in size, and many are nearly sure to pass or to fail."""
    drawn = [(lottery.lognormvariate(0, 0.8), lottery.betavariate(0.7, 0.7)) for _ in range(tasks)]
    return [
        TaskAmounts(*([agent(lottery, *task) for _ in range(trials)] for agent in (old, new)))
        for task in drawn
    ]


def share(label, outcome, runs=RUNS):
    lottery = random.Random(2026)
    figure = fmean(outcome(lottery) for _ in range(runs))
    print(f"\n{label}: {figure:.1%}")
    return figure


def conclusion(*game, **size):
    return compare_amounts(play(*game, **size), FIVE_METRICS).conclusion


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "agent", "tasks", "trials"),
    [
        ("usual", honest(), 20, 3),
        ("usual", honest(), 1, 6),
        ("usual", honest(), 10, 1),
        ("runaways", honest(noise=runaway), 20, 3),
        ("pareto", honest(noise=pareto), 10, 3),
        ("timeouts", stopped_at(1.3, honest()), 10, 3),
        ("giving up", gives_up, 10, 3),
    ],
)
def test_equal_agents_seldom_differ_on_any_of_five_metrics(label, agent, tasks, trials):
    def any_alarm(lottery):  # independent metrics are the worst case
        return any(conclusion(lottery, agent, agent, tasks, trials) != "undecided" for _ in range(5))

    assert share(f"false alarms, {label}, {tasks}x{trials}", any_alarm, runs=1000) <= 0.05


@pytest.mark.parametrize(("factor", "expected"), [(1.3, "higher"), (0.7, "lower"), (1 / 1.3, "lower")])
def test_twenty_tasks_by_three_trials_find_a_change_of_thirty_percent(factor, expected):
    found = share(
        f"x{factor:.2f} found", lambda lottery: conclusion(lottery, honest(), honest(factor)) == expected
    )
    assert found >= 0.8


def test_half_the_cost_is_found_despite_runaways():
    def found(lottery):
        return conclusion(lottery, honest(noise=runaway), honest(0.5, runaway)) == "lower"

    assert share("x0.50 found, runaways", found) >= 0.7


def test_the_interval_covers_the_true_ratio():
    def covered(lottery):
        tasks = play(lottery, honest(noise=runaway), honest(0.6, runaway))
        low, high = compare_amounts(tasks, FIVE_METRICS).typical.interval
        return low <= 0.6 <= high

    assert share("ratio covered, runaways", covered) >= 0.98


@pytest.mark.parametrize(
    ("label", "old", "new"),
    [
        ("giving up", honest(), gives_up),
        # Each of these is quicker in most trials, and no quicker on average.
        (
            "runaways",
            honest(),
            honest(noise=lambda lottery: usual(lottery) * lottery.choice([0.5] * 9 + [10])),
        ),
        (
            "timeouts",
            stopped_at(2, honest()),
            stopped_at(2, honest(noise=lambda lottery: usual(lottery) * lottery.choice([0.4] * 3 + [20]))),
        ),
    ],
)
def test_a_false_saving_is_seldom_claimed(label, old, new):
    assert share(f"false savings, {label}", lambda lottery: conclusion(lottery, old, new) == "lower") <= 0.05


@pytest.mark.parametrize(("label", "noise", "mean"), [("usual", usual, 1), ("runaways", runaway, 1.45)])
def test_the_interval_of_cost_per_success_covers(label, noise, mean):
    def covered(lottery):
        tasks = [(lottery.lognormvariate(0, 0.8), lottery.betavariate(0.7, 0.7)) for _ in range(20)]
        trials = [(size * noise(lottery), lottery.random() < chance) for size, chance in tasks * 3]
        costs = [cost * (1 if passed else 2) for cost, passed in trials]  # failures cost twice as much
        low, high = cost_per_success_interval(costs, [passed for _, passed in trials])
        truth = mean * sum(size * (2 - chance) for size, chance in tasks) / sum(chance for _, chance in tasks)
        return low <= truth <= high

    # A run that happens to hold few of the runaways cannot know of them.
    assert share(f"cost per success covered, {label}", covered) >= (0.95 if noise is usual else 0.93)


@pytest.mark.parametrize(("degrees", "tabled"), [(3, 5.841), (5, 4.032), (19, 2.861), (120, 2.617)])
def test_students_t_matches_the_tables(degrees, tabled):
    assert student_t(NORMAL.inv_cdf(0.995), degrees) == pytest.approx(tabled, rel=0.015)


observations = st.lists(
    st.builds(TrialAmount, st.floats(-12, 12).map(exp), st.booleans(), st.booleans()), min_size=1, max_size=5
)


@given(st.lists(st.builds(TaskAmounts, observations, observations), min_size=1, max_size=6))
def test_an_interval_holds_both_ratios_and_swapping_the_agents_never_contradicts(tasks):
    found = compare_amounts(tasks, FIVE_METRICS)
    swapped = compare_amounts([TaskAmounts(new, old) for old, new in tasks], FIVE_METRICS)
    assert found.conclusion == "undecided" or found.conclusion != swapped.conclusion
    if found.typical.interval:
        low, high = found.typical.interval
        assert low <= min(found.typical.ratio, found.total) <= max(found.typical.ratio, found.total) <= high
