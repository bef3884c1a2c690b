"""Each method against a published figure or a count of every outcome."""

from itertools import combinations, product
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.stats import paired, power, rates, sequential
from agentcompat.stats.paired import Pair
from agentcompat.stats.rates import Score
from agentcompat.stats.shifts import find_shifts
from agentcompat.stats.significance import critical_z


def scores(most):
    return st.integers(1, most).flatmap(lambda valid: st.builds(Score, st.integers(0, valid), st.just(valid)))


def matrices(tasks, trials):
    return st.lists(st.builds(Pair, scores(trials), scores(trials)), min_size=1, max_size=tasks)


def singles(won, lost, tied=0):
    passed, failed = Score(1, 1), Score(0, 1)
    return [Pair(failed, passed)] * won + [Pair(passed, failed)] * lost + [Pair(passed, passed)] * tied


def two_sided(outcomes, observed):
    below = sum(outcome <= observed + 1e-9 for outcome in outcomes)
    above = sum(outcome >= observed - 1e-9 for outcome in outcomes)
    return min(1, 2 * min(below, above) / len(outcomes))


@pytest.mark.parametrize(
    ("passed", "valid", "expected"),
    [(0, 1, (0, 0.7935)), (81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))],
)
def test_wilson_interval(passed, valid, expected):
    assert rates.wilson_interval(passed, valid) == pytest.approx(expected, abs=1e-4)


@given(scores(7), st.integers(1, 7))
def test_pass_at_k_is_the_share_of_all_draws(score, k):
    k = min(k, score.valid)
    draws = list(combinations([True] * score.passed + [False] * (score.valid - score.passed), k))
    assert rates.pass_at_k([score], k) == pytest.approx(sum(map(any, draws)) / len(draws))
    assert rates.pass_all_k([score], k) == pytest.approx(sum(map(all, draws)) / len(draws))


@given(matrices(tasks=3, trials=3))
def test_the_stratified_test_counts_every_way_to_deal_the_passes(pairs):
    deals = []
    for baseline, candidate in pairs:
        passes = baseline.passed + candidate.passed
        deck = [1] * passes + [0] * (baseline.valid + candidate.valid - passes)
        deals.append([sum(hand) for hand in combinations(deck, candidate.valid)])
    expected = two_sided([sum(deal) for deal in product(*deals)], sum(p.candidate.passed for p in pairs))
    assert paired.p_on_these_tasks(pairs) == pytest.approx(expected)


@given(matrices(tasks=7, trials=6))
def test_the_sign_flip_test_counts_every_way_to_flip(pairs):
    flips = product(*((pair.difference, -pair.difference) for pair in pairs))
    expected = two_sided([sum(flip) for flip in flips], sum(pair.difference for pair in pairs))
    assert paired.p_beyond_these_tasks(pairs) == pytest.approx(expected)


@pytest.mark.parametrize(("won", "lost"), [(22, 39), (180, 225), (900, 1000)])
def test_large_samples_stay_close_to_the_exact_binomial(won, lost):
    exact = 2 * sum(comb(won + lost, wins) for wins in range(won + 1)) / 2 ** (won + lost)
    assert paired.p_on_these_tasks(singles(won, lost)) == pytest.approx(exact, rel=0.03)
    assert paired.p_beyond_these_tasks(singles(won, lost)) == pytest.approx(exact, rel=0.03)


def test_a_huge_matrix_with_few_failures_is_still_exact():
    assert paired.p_on_these_tasks([Pair(Score(10**5, 10**5), Score(10**5 - 6, 10**5))]) == pytest.approx(
        2 / 64, rel=1e-3
    )


@given(matrices(tasks=12, trials=8), st.integers(1, 3))
def test_the_interval_holds_the_difference_and_agrees_with_the_conclusion(pairs, candidates):
    difference = paired.mean_difference(pairs)
    conclusion = paired.conclude(paired.p_on_these_tasks(pairs), difference, candidates)
    low, high = paired.difference_interval(pairs, critical_z(candidates), conclusion)
    assert -1 <= low <= difference <= high <= 1
    assert {"worse": high <= 0, "better": low >= 0, "undecided": low <= 0 <= high}[conclusion]


@given(matrices(tasks=12, trials=8))
def test_swapping_the_agents_mirrors_everything(pairs):
    swapped = [Pair(candidate, baseline) for baseline, candidate in pairs]
    low, high = paired.difference_interval(pairs, 1.96, "undecided")
    assert paired.difference_interval(swapped, 1.96, "undecided") == pytest.approx((-high, -low), abs=1e-5)
    assert paired.p_on_these_tasks(swapped) == pytest.approx(paired.p_on_these_tasks(pairs))


@pytest.mark.parametrize(("tasks", "trials", "candidates"), list(product((1, 2, 5, 6, 7), (1, 3, 4), (1, 3))))
def test_a_matrix_can_conclude_exactly_when_its_starkest_outcome_would(tasks, trials, candidates):
    starkest = [Pair(Score(trials, trials), Score(0, trials))] * tasks
    fixed = paired.conclude(paired.p_on_these_tasks(starkest), -1, candidates)
    order = sequential.trial_order(map(str, range(tasks)), trials)
    early = sequential.conclusion_so_far(
        order, dict.fromkeys(order, True), dict.fromkeys(order, False), candidates
    )
    for conclusion, looks in ((fixed, False), (early, True)):
        drop = power.smallest_detectable_drop(tasks, trials, candidates, sequential=looks)
        assert power.can_conclude(tasks, trials, candidates, sequential=looks) == (conclusion == "worse")
        assert (drop is not None) == (conclusion == "worse")


@given(st.integers(1, 50), st.floats(0.05, 0.95), st.integers(1, 4), st.booleans())
def test_trials_needed_is_the_least_that_detects_the_drop(tasks, drop, candidates, looks):
    trials = power.trials_needed(tasks, drop, candidates, sequential=looks)
    assert power.smallest_detectable_drop(tasks, trials, candidates, sequential=looks) <= drop + 1e-6
    assert (power.smallest_detectable_drop(tasks, trials - 1, candidates, sequential=looks) or 1) > drop


def test_tasks_needed():
    assert power.tasks_needed(singles(0, 3), 1) == 6
    assert power.tasks_needed(singles(2, 2), 1) is None
    assert power.tasks_needed(singles(2, 4, tied=4), 1) > 100


def test_the_trial_order_is_fixed_and_takes_each_task_once_a_round():
    order = sequential.trial_order("abcd", 2)
    assert order == sequential.trial_order("dcba", 2)
    # Stored runs are read in this order, so changing it could change their conclusions.
    assert "".join(f"{task}{attempt}" for task, attempt in order) == "d1c1b1a1d2b2a2c2"


def test_pairs_that_finished_out_of_turn_wait_and_unfair_ones_are_skipped():
    order = sequential.trial_order("a", 12)
    baseline, candidate = dict.fromkeys(order, True), dict.fromkeys(order[1:], False)
    assert sequential.conclusion_so_far(order, baseline, candidate) == "undecided"
    assert sequential.conclusion_so_far(order, baseline, candidate | {order[0]: None}) == "worse"


def test_a_fall_and_a_recovery_are_both_placed():
    good, bad = {"a": (9, 10), "b": (6, 10)}, {"a": (4, 10), "b": (1, 10)}
    shifts = find_shifts([good] * 5 + [bad] * 4 + [good] * 3, looks=11)
    assert [(shift.position, paired.mean_difference(shift.pairs)) for shift in shifts] == [
        (5, -0.5),
        (9, 0.5),
    ]


def test_adding_a_hard_task_is_not_a_shift():
    assert find_shifts([{"easy": (10, 10)}] * 4 + [{"easy": (10, 10), "hard": (0, 30)}] * 4, looks=7) == []
