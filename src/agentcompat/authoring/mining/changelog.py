"""The entries that a change adds to a changelog."""

from difflib import get_close_matches

from agentcompat.authoring.fairness.edits import WORD
from agentcompat.authoring.fairness.passages import Passage, passages
from agentcompat.authoring.mining import kinds
from agentcompat.ecosystems.scripts import text_of
from agentcompat.git.change import Change

MOST_ENTRIES = 5  # more at once are a release's, and not this change's


def new_entries(change: Change) -> list[Passage]:
    """Not those that it only moved or corrected."""
    found = []
    for path in filter(kinds.is_changelog, change.paths):
        before, after = (_entries(text_of(tree, path)) for tree in (change.before, change.after))
        added, removed = [key for key in after if key not in before], before.keys() - after.keys()
        if len(added) <= 10 * MOST_ENTRIES:
            found += [after[key] for key in added if not get_close_matches(key, removed, 1, 0.8)]
    prose = [each for each in found if each.kind != "code"]
    if len(prose) > MOST_ENTRIES:
        return []
    return [Passage("paragraph", each.text) if each.kind == "item" else each for each in found]


def _entries(text: str) -> dict[str, Passage]:
    return {" ".join(WORD.findall(each.text)): each for each in passages(text) if not _is_heading(each)}


def _is_heading(passage: Passage) -> bool:
    """Such as "Bug fixes:" or "Released 2026-03-01", which have no mark-up."""
    is_label = len(passage.text.split()) <= 3 and not passage.text.endswith(".")
    return passage.kind == "heading" or (passage.kind == "paragraph" and is_label)
