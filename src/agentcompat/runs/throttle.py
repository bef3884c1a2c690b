"""Back off from a provider that is rate-limiting or failing."""

import random
import time
from math import inf

RETRY_DELAYS = (2.0, 8.0, 30.0)
"""Seconds before each further try. The CLIs have already retried on their own when we hear of trouble."""

LOST_TRIALS = 3
"""After this many in a row have used up their retries, the provider is taken to be down."""


class Throttle:
    """One agent's concurrency: halved on trouble, and raised by one for each round without any."""

    def __init__(self) -> None:
        self.limit = inf
        self.not_before = 0.0
        self.lost_in_a_row = 0

    def admits(self, running: int) -> bool:
        return running + 1 <= self.limit and time.monotonic() >= self.not_before

    def back_off(self, running: int, tries: int) -> float | None:
        """The delay before a trial's next try, or None where it has had its last."""
        self.limit = max(1.0, min(self.limit, running) / 2)
        if tries > len(RETRY_DELAYS):
            self.lost_in_a_row += 1
            return None
        delay = RETRY_DELAYS[tries - 1] * random.uniform(0.8, 1.2)
        self.not_before = max(self.not_before, time.monotonic() + delay)
        return delay

    def recover(self) -> None:
        self.limit += 1 / self.limit
        self.lost_in_a_row = 0
