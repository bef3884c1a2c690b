"""Tests that live among the product's code, such as doctests."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from agentcompat.ecosystems.results import SuiteRun
    from agentcompat.git.tree import Tree


@dataclass(frozen=True)
class InlineStep:
    """A statement, attribute or example of a test. Two that differ only in layout or comments are equal."""

    meaning: str
    text: str = field(compare=False)
    line: int = field(compare=False)
    asserts: bool = field(default=False, compare=False)
    optional: bool = field(default=False, compare=False)
    """The test checks no less without it, as with a mark that skips the test."""


@dataclass(frozen=True)
class InlineTest:
    name: str
    """The test function's name, or that of the item which the examples document."""
    steps: tuple[InlineStep, ...]
    by_name_only: bool = False
    """Nothing but its name suggests a test, so it is product code unless a runner ran it."""
    line: int | None = None
    """Where such a function starts, with its decorators."""

    def extends(self, earlier: "InlineTest") -> bool:
        """Whether this test keeps all of `earlier`'s steps, in order, and adds only assertions between them."""
        remaining = [step for step in earlier.steps if not step.optional or step in self.steps]
        for step in self.steps:
            if remaining and step == remaining[0]:
                del remaining[0]
            elif remaining and not step.asserts:
                return False
        return not remaining


@runtime_checkable
class KeepsExpectations(Protocol):
    """An ecosystem whose inline tests also keep what they expect elsewhere, as in tables or included documents."""

    def expectations_used(
        self, tree: "Tree", paths: Collection[str], runs: Collection["SuiteRun"]
    ) -> Mapping[str, Sequence[InlineTest]]:
        """What the tests of `runs` relied on, in each of `paths`."""

    def possible_expectations(self, tree: "Tree", paths: Collection[str]) -> Iterable[InlineTest]:
        """All that those could have become in `paths`, wherever they were moved."""
