"""Seeded simulations over tasks of unequal difficulty. Run with -s for the figures in docs/performance.md."""

import random
from statistics import fmean

import pytest

from agentcompat.stats import paired, power, rates, sequential
from agentcompat.stats.paired import Pair
from agentcompat.stats.rates import Score
from agentcompat.stats.shifts import find_shifts
from agentcompat.stats.significance import critical_z

RUNS = 1000
MATRICES = [(3, 10), (10, 1), (10, 5), (40, 1), (20, 5)]


@pytest.fixture
def lottery():
    return random.Random(2026)


def chances(lottery, tasks, drop=0.0):
    """Each task's chance of passing for the two agents. Many are nearly sure to pass or to fail."""
    candidate = [lottery.betavariate(0.7, 0.7) * (1 - drop) for _ in range(tasks)]
    return [(chance + drop, chance) for chance in candidate]


def coin_tosses(tasks, drop):
    """The noisiest tasks, which are what a matrix is sized for."""
    return [((1 + drop) / 2, (1 - drop) / 2)] * tasks


def score(lottery, chance, trials):
    return Score(sum(lottery.random() < chance for _ in range(trials)), trials)


def play(lottery, tasks, trials):
    return [Pair(score(lottery, old, trials), score(lottery, new, trials)) for old, new in tasks]


def conclusion(pairs, candidates=1, test=paired.p_on_these_tasks):
    return paired.conclude(test(pairs), paired.mean_difference(pairs), candidates)


def play_until_decided(lottery, tasks, order):
    """The conclusion, and the pairs of trials that were bought to reach it."""
    baseline, candidate = {}, {}

    def launch():
        for slot in order:
            baseline[slot], candidate[slot] = (lottery.random() < chance for chance in tasks[int(slot[0])])
            yield slot

    found = sequential.conclusion_so_far(launch(), baseline, candidate)
    return found, [(slot[0], baseline[slot], candidate[slot]) for slot in baseline]


def share(label, outcomes):
    figure = fmean(outcomes)
    print(f"\n{label}: {figure:.1%}")
    return figure


@pytest.mark.parametrize(("tasks", "trials"), MATRICES)
def test_equal_agents_are_seldom_called_different(lottery, tasks, trials):
    found = [conclusion(play(lottery, chances(lottery, tasks), trials)) for _ in range(RUNS)]
    assert share(f"false alarms, {tasks}x{trials}", [each != "undecided" for each in found]) <= 0.05


def test_lost_trials_do_not_raise_false_alarms(lottery):
    def uneven():  # the candidate loses its trials mostly on easy tasks
        return [
            Pair(score(lottery, chance, 8), score(lottery, chance, 1 if chance > 0.5 else 8))
            for chance, _ in chances(lottery, 15)
        ]

    assert (
        share("false alarms, lost trials", [conclusion(uneven()) != "undecided" for _ in range(RUNS)]) <= 0.05
    )


def test_several_candidates_share_the_false_alarms(lottery):
    def any_alarm():
        tasks = [chance for chance, _ in chances(lottery, 10)]
        baseline, *candidates = ([score(lottery, chance, 5) for chance in tasks] for _ in range(5))
        return any(conclusion(list(map(Pair, baseline, each)), 4) != "undecided" for each in candidates)

    assert share("false alarms, 4 candidates", [any_alarm() for _ in range(RUNS)]) <= 0.05


def test_agents_that_differ_by_task_but_not_in_general_are_not_told_apart_in_general(lottery):
    runs = [
        play(lottery, [(lottery.betavariate(0.7, 0.7), lottery.betavariate(0.7, 0.7)) for _ in range(10)], 6)
        for _ in range(RUNS)
    ]
    here = share("different on these tasks", [conclusion(pairs) != "undecided" for pairs in runs])
    beyond = [conclusion(pairs, test=paired.p_beyond_these_tasks) != "undecided" for pairs in runs]
    assert share("different beyond them", beyond) <= 0.05 < here


@pytest.mark.parametrize(("tasks", "trials"), MATRICES)
def test_intervals_cover(lottery, tasks, trials):
    here, beyond, gap = [], [], []
    for _ in range(RUNS):
        drop = lottery.choice((0, 0.15, 0.4))
        truth = chances(lottery, tasks, drop)
        pairs = play(lottery, truth, trials)
        own = [pair.candidate for pair in pairs]
        low, high = rates.wilson_interval(sum(each.passed for each in own), tasks * trials)
        here.append(low <= fmean(new for _, new in truth) <= high)
        low, high = rates.interval_beyond_these_tasks(own)
        beyond.append(low <= (1 - drop) / 2 <= high)
        low, high = paired.difference_interval(pairs, critical_z(1), conclusion(pairs))
        gap.append(low <= -drop <= high)
    assert share(f"rate covered, {tasks}x{trials}", here) >= 0.95
    assert share(f"difference covered, {tasks}x{trials}", gap) >= 0.95
    # With one trial of each task this is Wilson's interval at its tightest, which averages 95%.
    assert share(f"rate beyond covered, {tasks}x{trials}", beyond) >= (0.95 if trials > 1 else 0.935)


@pytest.mark.parametrize(("tasks", "trials"), MATRICES)
def test_the_smallest_detectable_drop_is_found_about_four_times_in_five(lottery, tasks, trials):
    drop = power.smallest_detectable_drop(tasks, trials)
    unequal = [conclusion(play(lottery, chances(lottery, tasks, drop), trials)) for _ in range(RUNS // 2)]
    noisiest = [conclusion(play(lottery, coin_tosses(tasks, drop), trials)) for _ in range(RUNS // 2)]
    assert share(f"drop of {drop:.2f} found, {tasks}x{trials}", [each == "worse" for each in unequal]) >= 0.75
    assert 0.75 <= share("  among the noisiest tasks", [each == "worse" for each in noisiest]) <= 0.95


@pytest.mark.parametrize("drop", [0, 0.15, 0.3])
def test_stopping_when_decided(lottery, drop):
    tasks = 20
    order = sequential.trial_order(map(str, range(tasks)), power.trials_needed(tasks, 0.15))
    decided, spent, covered = [], [], []
    for _ in range(RUNS // 2):
        found, bought = play_until_decided(lottery, chances(lottery, tasks, drop), order)
        by_task = {}
        for task, *outcomes in bought:
            by_task.setdefault(task, []).append(outcomes)
        pairs = [
            Pair(*(Score(sum(side), len(own)) for side in zip(*own, strict=True))) for own in by_task.values()
        ]
        z = sequential.sequential_z(sum(paired.disagreements(pairs)), 1)
        low, high = paired.difference_interval(pairs, z, found)
        decided.append(found != "undecided")
        spent.append(len(bought) / len(order))
        covered.append(low <= -drop <= high)
    found, used = share(f"stopping, gap {drop}: decided", decided), share("  trials used", spent)
    assert share("  covered", covered) >= 0.95
    assert {0: found <= 0.05, 0.15: found >= 0.6, 0.3: found >= 0.99 and used <= 0.5}[drop]


def test_stopping_stays_valid_through_a_thousand_looks(lottery):
    order = sequential.trial_order(map(str, range(20)), 50)
    found = [play_until_decided(lottery, coin_tosses(20, 0), order)[0] for _ in range(RUNS // 2)]
    assert share("false alarms, 1,000 looks", [each != "undecided" for each in found]) <= 0.05


def test_a_steady_history_shows_no_shift_and_a_real_one_is_placed(lottery):
    def shifts(drop):
        tasks = chances(lottery, 10, drop)
        series = [
            {str(n): score(lottery, task[run >= 12], 3) for n, task in enumerate(tasks)} for run in range(20)
        ]
        return [shift.position for shift in find_shifts(series, looks=19)]

    assert share("false shifts", [bool(shifts(0)) for _ in range(200)]) <= 0.05
    assert share("shifts placed exactly", [shifts(0.3) == [12] for _ in range(200)]) >= 0.8
