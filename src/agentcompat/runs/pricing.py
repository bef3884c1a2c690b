"""What an attempt cost: the CLI's own figure, else the contract's prices, else the published ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from agentcompat.config.contract import Price
from agentcompat.records.attempt import Attempt, Usage
from agentcompat.records.trial import StoredAttempt

_AMOUNTS = (
    "input_tokens",
    "cached_input_tokens",
    "cache_write_tokens",
    "output_tokens",
    "cost_usd",
    "unmetered_tries",
)
_SAMPLE = 1000


@dataclass(frozen=True)
class TrialCost:
    """Prices a trial's next try, and adds what its earlier tries cost."""

    prices: Mapping[str, Price]
    configured_model: str | None
    earlier: Usage | None
    """The usage of earlier tries, if there were any."""
    retries: int

    def priced(self, attempt: Attempt) -> Attempt:
        """This try with its cost, without the earlier ones."""
        attempt = priced(attempt, self.prices, self.configured_model)
        return attempt if attempt.usage.cost_usd is None else _with(attempt, unmetered_tries=0)

    def record(self, attempt: Attempt) -> StoredAttempt:
        if self.earlier is None:
            return StoredAttempt(attempt=self.priced(attempt))
        total = with_earlier_tries(self.priced(attempt), self.earlier)
        return StoredAttempt(attempt=total, retries=self.retries + 1)


def priced(attempt: Attempt, prices: Mapping[str, Price], configured_model: str | None = None) -> Attempt:
    """The attempt with its cost filled in. It stays unknown if the tokens or the model's price are."""
    usage = attempt.usage
    if usage.cost_usd is not None and usage.cost_source in (None, "agent"):
        return _with(attempt, cost_source="agent")
    if usage.input_tokens is None or usage.output_tokens is None:
        return attempt
    models = [model for model in (attempt.model, configured_model) if model]
    if price := next((prices[model] for model in models if model in prices), None):
        return _with(attempt, cost_usd=_cost(usage, price), cost_source="contract")
    if usage.cost_usd is None and models and (price := published_price(models[0])):
        return _with(attempt, cost_usd=_cost(usage, price), cost_source="genai-prices")
    return attempt


@cache
def published_price(model: str) -> Price | None:
    """A model's price from the list that genai-prices ships with. Nothing is fetched."""
    import genai_prices

    def rate(name: str, provider: str | None, **tokens: int) -> float:
        # Priced on a small sample, because long-context rates apply to one request's tokens, and an
        # attempt's total, over many requests, would trigger them wrongly.
        total = genai_prices.calc_price(genai_prices.Usage(**tokens), name, provider_id=provider).total_price
        return float(total * 1_000_000 / _SAMPLE)

    prefix, _, name = model.partition("/")
    for known in ((name, prefix), (name, None)) if name else ((model, None),):
        try:
            price = Price(
                input=rate(*known, input_tokens=_SAMPLE),
                output=rate(*known, output_tokens=_SAMPLE),
                cached_input=rate(*known, input_tokens=_SAMPLE, cache_read_tokens=_SAMPLE),
                cache_write=rate(*known, input_tokens=_SAMPLE, cache_write_tokens=_SAMPLE),
            )
        except LookupError:
            continue
        return price if price.input or price.output else None  # some models are listed without a price
    return None


def with_earlier_tries(attempt: Attempt, earlier: Usage) -> Attempt:
    """Add what was spent on tries that were cut short."""
    now = attempt.usage
    if now.cost_usd is None and attempt.failure != "INFRA_ERROR":
        # This try's cost is unknown, so the total is too.
        earlier = earlier.model_copy(update={"cost_usd": None, "cost_source": None})
    spent = {name: amount for name in _AMOUNTS if (amount := getattr(earlier, name))}
    total = {name: amount + (getattr(now, name) or 0) for name, amount in spent.items()}
    return _with(attempt, **total, cost_source=now.cost_source or earlier.cost_source)


def _cost(usage: Usage, price: Price) -> float:
    cached, written = usage.cached_input_tokens or 0, usage.cache_write_tokens or 0
    fresh = max(0, (usage.input_tokens or 0) - cached - written)
    return (
        fresh * price.input
        + cached * (price.input if price.cached_input is None else price.cached_input)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + (usage.output_tokens or 0) * price.output
    ) / 1_000_000


def _with(attempt: Attempt, **usage: object) -> Attempt:
    return attempt.model_copy(update={"usage": attempt.usage.model_copy(update=usage)})
