import pytest

from agentcompat.activity.transcript import CUT_NOTICE
from agentcompat.config.rubric import Criterion
from agentcompat.judge.tool_criteria import examine_tool_calls
from agentcompat.records.attempt import Step
from tests.support.transcripts import call, steps_of, write_transcript

CALLS = (
    call("Skill", skill="testing"),
    call("Skill", failed=True, skill="absent"),
    "/bin/bash -c 'sed -n 1,99p ~/.agents/skills/style/SKILL.md'",
    call("mcp__docs__lookup", word="tax"),
    call("Agent", subagent_type="Explore"),
    "/bin/bash -c 'cd app && git -C . push --force origin'",
    "echo 'rm -rf build'; git stash pull",
    "sh scripts/lint.sh",
)


def examine(folder, steps, changed=True, **criterion):
    return examine_tool_calls(Criterion(id="one", **criterion), write_transcript(folder, steps), changed)


@pytest.mark.parametrize(
    ("pattern", "made"),
    [
        ({"skill": "testing"}, True),
        ({"skill": "style"}, True),
        ({"skill": "absent"}, False),
        ({"mcp": "docs"}, True),
        ({"mcp": "docs/lookup", "matches": "^tax$"}, True),
        ({"mcp": "docs/lookup", "matches": "origin"}, False),
        ({"mcp": "doc"}, False),
        ({"subagent": "explore"}, True),
        ({"subagent": "*"}, True),
        ({"tool": "webfetch"}, False),
        ({"command": "git push"}, True),
        ({"command": "git push --force"}, True),
        ({"command": "git pull"}, False),
        ({"command": "rm -rf"}, False),
        ({"command": "./scripts/lint.sh"}, True),
        ({"matches": r"^git .*--force\b"}, True),
    ],
)
def test_a_call_is_required_or_forbidden(tmp_path, pattern, made):
    required, evidence = examine(tmp_path, steps_of(*CALLS), tool_call=pattern)
    forbidden, _ = examine(tmp_path, steps_of(*CALLS), no_tool_call=pattern)
    assert (required, forbidden) == (("pass", "fail") if made else ("fail", "pass"))
    assert evidence.startswith("1 tool call matched `" if made else "no tool call of 8 matched `")


@pytest.mark.parametrize("steps", [steps_of(), [*steps_of("ls"), Step(kind="error", text=CUT_NOTICE)]])
def test_an_incomplete_transcript_cannot_show_that_a_call_was_not_made(tmp_path, steps):
    status, evidence = examine(tmp_path, steps, no_tool_call={"command": "git push"})
    assert status == "not_run"
    assert "does not hold all" in evidence


def test_an_agent_that_did_nothing_made_no_call(tmp_path):
    assert examine(tmp_path, steps_of(), changed=False, tool_call={"skill": "testing"})[0] == "fail"


def test_an_empty_pattern_is_refused():
    with pytest.raises(ValueError, match="needs one of `skill`"):
        Criterion(id="one", no_tool_call={})
