"""`--max-cost`: whether one more attempt may be launched."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import isfinite

from agentcompat.agents.preflight import reports
from agentcompat.common.errors import ConfigError
from agentcompat.config.agent import Agent
from agentcompat.config.contract import Price
from agentcompat.records.attempt import Attempt
from agentcompat.runs.pricing import published_price


class Budget:
    """Counts each running attempt at its agent's highest cost so far, so that parallel jobs do not overshoot."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._metered = 0.0
        self._unmetered: Counter[str | None] = Counter()
        self._highest_cost: dict[str | None, float] = {}

    @property
    def spent(self) -> float:
        return self._metered + self._at_most(self._unmetered)

    def _at_most(self, tries: Counter[str | None]) -> float:
        return sum(self._highest_cost.get(agent, 0) * count for agent, count in tries.items())

    @property
    def exhausted(self) -> bool:
        return round(self.spent, 9) >= self.limit

    def admits(self, agent: str | None, running: Counter[str | None]) -> bool:
        if running[agent] and agent not in self._highest_cost:
            return False  # one at a time, until there is a price to go by
        return round(self.spent + self._at_most(running), 9) < self.limit

    def charge(self, agent: str | None, attempt: Attempt) -> bool:
        """Add an attempt's cost. An unknown cost counts as the agent's highest.

        Returns False if the agent has finished an attempt and still has no known cost.
        """
        cost = attempt.usage.cost_usd
        self._metered += cost or 0
        self._unmetered[agent] += attempt.usage.unmetered_tries
        if attempt.failure == "INFRA_ERROR":  # cut short, so no guide to what a whole attempt costs
            return True
        if cost is None:
            self._unmetered[agent] += 1
        else:
            self._highest_cost[agent] = max(cost, self._highest_cost.get(agent, 0))
        return agent in self._highest_cost


def open_budget(limit: float, agents: Iterable[Agent], prices: Mapping[str, Price]) -> Budget:
    if not (isfinite(limit) and limit >= 0):
        raise ConfigError(f"--max-cost {limit} is not an amount; give US dollars, such as 20")
    for agent in agents:
        if reason := _why_unpriced(agent, prices):
            raise ConfigError(
                f"--max-cost cannot price agent {agent.name!r}: {reason}, or leave the option out"
            )
    return Budget(limit)


def _why_unpriced(agent: Agent, prices: Mapping[str, Price]) -> str | None:
    model, says = agent.settings.model, reports(agent)
    if says == "cost" or (says == "tokens" and model is None):  # a CLI's default model shows once it has run
        return None
    if says is None and agent.adapter != "command":
        return "it reports neither its cost nor its tokens. Run it apart"
    if model is None:
        return (
            "its cost is unknown. Give it a `model` that has a price, and have it write $AGENTCOMPAT_REPORT"
        )
    if model not in prices and published_price(model) is None:
        return f"the price of {model} is unknown. Add it to the contract's `prices`"
    return None
