"""Activity as sentences, worded once so that all reports agree."""

from collections.abc import Mapping

from agentcompat.analysis.activity import COUNTS, ActivityComparison
from agentcompat.common.text import percent

_HABITS = {
    "tested_after_last_edit": "ran the tests after its last edit",
    "ran_tests": "ran the tests",
    "had_failed_commands": "had a command fail",
    "left_stray_files": "left stray files",
    "used_subagents": "used a subagent",
    "claimed_success_but_failed": "claimed success and failed",
}
_MOST_CHANGES = 3


def extension(name: str) -> str:
    """Turn `skill:NAME` or `mcp:NAME` into words."""
    kind, _, own_name = name.partition(":")
    return f"the {'skill' if kind == 'skill' else 'MCP server'} {own_name}"


def habit(name: str) -> str:
    return _HABITS.get(name) or f"used {extension(name)}"


def changes(compared: Mapping[str, ActivityComparison]) -> list[str]:
    """Phrases for the significant changes, such as "ran the tests in 12% of trials, down from 91%"."""
    decided = {name: each for name, each in compared.items() if each.conclusion != "undecided"}
    if decided.get("ran_tests") == decided.get("tested_after_last_edit"):
        decided.pop("ran_tests", None)
    phrases = []
    for name, each in decided.items():
        way = "up" if each.conclusion == "higher" else "down"
        if name in COUNTS:
            phrases.append(f"made {each.candidate:,.1f} {name} a trial, {way} from {each.baseline:,.1f}")
        else:
            phrases.append(
                f"{habit(name)} in {percent(each.candidate)} of trials, {way} from {percent(each.baseline)}"
            )
    return phrases


def changes_sentence(compared: Mapping[str, ActivityComparison], subject: str = "It") -> str:
    """The significant changes as one sentence, or "" if there are none."""
    phrases = changes(compared)[:_MOST_CHANGES]
    return f"{subject} {'; '.join(phrases)}." if phrases else ""
