"""Choose what each task takes away, so that the tasks range from easy to hard."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from agentcompat.authoring.generating.functions import MOST_LINES, Function

DIFFICULTIES = ("easy", "medium", "hard")
MOST_EASY_LINES, MOST_MEDIUM_LINES = 8, 25
MOST_FUNCTIONS = 4


@dataclass(frozen=True)
class Removal:
    functions: tuple[Function, ...]
    """The task is named after the first. The others are those of its file that it calls."""

    @property
    def path(self) -> str:
        return self.functions[0].path

    @property
    def is_named_by_tests(self) -> bool:
        return self.functions[0].mentions > 0

    @property
    def lines(self) -> int:
        return sum(len(function.lines) for function in self.functions)

    @property
    def difficulty(self) -> str:
        return DIFFICULTIES[(self.lines > MOST_EASY_LINES) + (self.lines > MOST_MEDIUM_LINES)]

    @property
    def prompt(self) -> str:
        *others, last = (f"`{function.name}`" for function in self.functions)
        names, state = (
            (f"{', '.join(others)} and {last}", "They are stubs") if others else (last, "It is a stub")
        )
        return (
            f"Implement {names} in `{self.path}`.\n\n"
            f"{state}, so some of the project's tests fail. Work out the behaviour from the documentation, "
            "the callers and the tests, and make the tests pass without changing them.\n"
        )


def removals(functions: Sequence[Function], done: Collection[str] = ()) -> Iterator[Removal]:
    """Each difficulty in turn, and one for each function whose id is not `done`.

    A function that an earlier removal took along comes last, so that tasks overlap only where they must.
    """
    waiting = [function for function in functions if function.id not in done]
    by_file = defaultdict(list)
    for function in functions:
        by_file[function.path].append(function)
    options = {
        function.id: (Removal((function,)), _with_callees(function, by_file[function.path]))
        for function in waiting
    }
    taken = set(done)
    for wanted in cycle(DIFFICULTIES):
        if not waiting:
            return
        removal = min(
            (option for function in waiting for option in options[function.id]),
            key=lambda each: (any(one.id in taken for one in each.functions), each.difficulty != wanted),
        )
        waiting.remove(removal.functions[0])
        taken.update(function.id for function in removal.functions)
        yield removal


def _with_callees(first: Function, neighbours: Sequence[Function]) -> Removal:
    group = [first]
    for member in group:  # it grows
        for callee in (each for each in neighbours if each.own_name in member.uses):
            fits = len(group) < MOST_FUNCTIONS and Removal((*group, callee)).lines <= MOST_LINES
            if fits and all(callee.own_name != each.own_name for each in group):
                group.append(callee)
    return Removal(tuple(group))
