import pytest

from agentcompat.config.contract import Price
from agentcompat.records.attempt import Attempt, Environment, Usage
from agentcompat.runs.pricing import priced, with_earlier_tries
from agentcompat.runs.throttle import RETRY_DELAYS, Throttle

MILLION = 1_000_000
TOKENS = {
    "input_tokens": 4 * MILLION,
    "cached_input_tokens": 2 * MILLION,
    "cache_write_tokens": MILLION,
    "output_tokens": MILLION,
}
PRICES = {
    "ours": Price(input=1, output=1000, cached_input=10, cache_write=100),
    "flat": Price(input=1, output=0),
}


def attempt_by(model, **usage):
    return Attempt(environment=Environment(sandbox="none"), model=model, usage=Usage(**usage))


@pytest.mark.parametrize(
    ("model", "usage", "cost", "source"),
    [
        ("ours", TOKENS | {"cost_usd": 0.25}, 0.25, "agent"),
        ("ours", TOKENS, 1 + 2 * 10 + 100 + 1000, "contract"),
        ("flat", TOKENS, 4, "contract"),
        # The ordinary rates, though one request of this size would be charged the long-context ones.
        ("claude-sonnet-4-5", TOKENS, 3 + 2 * 0.3 + 3.75 + 15, "genai-prices"),
        ("anthropic/claude-sonnet-4-5", TOKENS, 3 + 2 * 0.3 + 3.75 + 15, "genai-prices"),
        ("unheard-of", TOKENS, None, None),
        (None, TOKENS, None, None),
        ("ours", {"input_tokens": 5}, None, None),
    ],
)
def test_each_token_is_priced_once_by_the_best_source(model, usage, cost, source):
    result = priced(attempt_by(model, **usage), PRICES).usage
    assert (result.cost_usd, result.cost_source) == (pytest.approx(cost), source)


def test_the_contracts_price_may_be_under_the_configured_name_and_outranks_the_published_one():
    assert priced(attempt_by("claude-sonnet-4-5", **TOKENS), PRICES, "flat").usage.cost_usd == 4


def test_the_cost_of_an_earlier_try_is_not_passed_off_as_the_whole():
    assert with_earlier_tries(attempt_by("x"), Usage(cost_usd=0.01)).usage.cost_usd is None


def test_concurrency_halves_on_trouble_and_creeps_back():
    throttle = Throttle()
    assert throttle.admits(100)
    assert throttle.back_off(running=8, tries=1) < throttle.back_off(running=8, tries=2)
    assert not throttle.admits(0)
    throttle.not_before = 0
    assert throttle.admits(1) and not throttle.admits(2)
    for _ in range(3):
        throttle.recover()
    assert throttle.admits(2) and not throttle.admits(3)
    assert throttle.back_off(running=1, tries=len(RETRY_DELAYS) + 1) is None
