"""How many wrong solutions a task's tests let through."""

from collections.abc import Callable, Sequence

from agentcompat.authoring.audit.mutants import Mutant, mutants
from agentcompat.common.text import counted
from agentcompat.git.change import Change
from agentcompat.records.verdict import Check

MOST_MUTANTS = 20


def strength(solution: Change, passes: Callable[[Change], bool]) -> Check:
    every = mutants(solution)
    tried = _spread(every)
    wrong = ((mutant, mutant.applied_to(solution)) for mutant in tried)
    # With its only edit undone, the solution is the untouched tree, which is known to fail.
    survivors = [mutant for mutant, change in wrong if change.paths and passes(change)]
    among = counted(len(tried), "mutation") + (f" (of {len(every):,})" if len(every) > len(tried) else "")
    if not survivors:
        message = (
            f"Its tests caught {among} of the solution." if tried else "The solution has no code to mutate."
        )
        return Check(id="weak_tests", status="pass", blocking=False, message=message)
    survivors.sort(key=lambda mutant: (mutant.path, mutant.line))
    places = "; ".join(f"{mutant.path}:{mutant.line} {mutant.what}" for mutant in survivors)
    return Check(
        id="weak_tests",
        status="fail",
        blocking=False,
        message=f"Weak tests: of {among} of the solution, the task still passes with {len(survivors)}: {places}.",
        paths=tuple(dict.fromkeys(mutant.path for mutant in survivors)),
        lines={mutant.path: mutant.line for mutant in reversed(survivors)},
    )


def _spread(every: Sequence[Mutant]) -> Sequence[Mutant]:
    """At most `MOST_MUTANTS`. If more lines than that have mutants, take one each from evenly spaced lines."""
    lines = len({(mutant.path, mutant.line) for mutant in every})
    if lines <= MOST_MUTANTS:
        return every[:MOST_MUTANTS]
    return [every[turn * lines // MOST_MUTANTS] for turn in range(MOST_MUTANTS)]
