"""Show a person what a patch changes in the tests that it had to pass."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from agentcompat.ecosystems.scripts import text_of
from agentcompat.git.change import Change
from agentcompat.judge.decide import Decision
from agentcompat.judge.plan import JudgingPlan
from agentcompat.records.verdict import ChangedExpectation

_MOST_EXPECTATIONS, _MOST_CHARACTERS, _MOST_LINES = 50, 2000, 20_000


def weakened_files(plan: JudgingPlan, decision: Decision, change: Change) -> list[str]:
    """The files that `editable_tests` would have to name. Empty if the patch weakens nothing."""
    files = {each.file for each in plan.source.weakened}
    put_back = [path for path in plan.put_back if path not in plan.task.hidden_tests]
    for ruling in (each for each in decision.rulings if each.reason == "weakened"):
        is_own = ruling.weakens and (ruling.suite.role != "merged" or ruling.file in put_back)
        if is_own and ruling.file:
            files.add(ruling.file)
        else:
            files.update([path for path in put_back if path in change.before] or put_back)
    return sorted(files)


def changed_expectations(
    plan: JudgingPlan, decision: Decision, change: Change, files: list[str]
) -> tuple[ChangedExpectation, ...]:
    edits = [edit for path in files if path in plan.put_back for edit in _edits(path, change)]
    inline = [each for each in plan.source.weakened if each.file not in plan.put_back]
    # The product can take a test away with no edit to its file, by shortening a list of parameters.
    lost = (
        ChangedExpectation(file=each.file, line=each.earlier.line, before=each.id, after="")
        for each in decision.rulings
        if each.reason == "weakened" and each.earlier and each.file in files and each.file not in plan.changed
    )
    found = [*inline, *sorted(edits, key=lambda edit: not edit.before), *lost]
    return tuple(found[:_MOST_EXPECTATIONS])


def _edits(path: str, change: Change) -> Iterator[ChangedExpectation]:
    old, new = (text_of(tree, path) for tree in (change.before, change.after))
    if "\0" in old + new:
        old, new = (f"({len(text):,} characters, not text)" if text else "" for text in (old, new))
    before, after = old.splitlines()[:_MOST_LINES], new.splitlines()[:_MOST_LINES]
    for kind, first, last, new_first, new_last in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = "\n".join(before[first:last]), "\n".join(after[new_first:new_last])
        if kind != "equal" and removed.split() != added.split():
            yield ChangedExpectation(
                file=path, line=first + 1, before=removed[:_MOST_CHARACTERS], after=added[:_MOST_CHARACTERS]
            )
