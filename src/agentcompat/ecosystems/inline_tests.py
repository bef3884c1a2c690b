"""Tests that live among the product's code, such as doctests."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class InlineStep:
    """A statement, attribute or example of a test. Two that differ only in layout or comments are equal."""

    meaning: str
    text: str = field(compare=False)
    line: int = field(compare=False)
    asserts: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class InlineTest:
    name: str
    """The test function's name, or that of the item which the examples document."""
    steps: tuple[InlineStep, ...]

    def extends(self, earlier: "InlineTest") -> bool:
        """Whether this test keeps all of `earlier`'s steps, in order, and adds only assertions between them."""
        remaining = list(earlier.steps)
        for step in self.steps:
            if remaining and step == remaining[0]:
                del remaining[0]
            elif remaining and not step.asserts:
                return False
        return not remaining
