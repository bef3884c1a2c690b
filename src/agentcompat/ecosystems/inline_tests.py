"""Tests that live among the product's code, such as doctests."""

from dataclasses import dataclass, field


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
