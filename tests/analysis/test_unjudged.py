"""An agent gains nothing from a patch that could not be judged."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.analysis.history import read_history
from agentcompat.analysis.result import analyse
from agentcompat.runs.early_stopping import EarlyStopping
from agentcompat.runs.store import Store
from tests.support.trials import execution, matrix, run_of, stored, trial


def gated(old, new, **plan):
    return analyse(run_of(matrix("old", old) + matrix("new", new), gate="regression", **plan))


@pytest.mark.parametrize(
    ("fields", "unjudged"),
    [
        ({}, True),
        ({"cause": "sandbox"}, True),
        ({"execution": None}, True),
        ({"cause": "rate_limit"}, False),
        ({"patch": None}, False),
        ({"execution": execution(exit_code=137)}, False),
        ({"agent": None}, False),
    ],
)
def test_only_a_finished_patch_of_an_agent_is_unjudged(fields, unjudged):
    usual = {"cause": "setup", "patch": Path("/absent"), "execution": execution()}
    assert trial("INFRA_ERROR", **usual | fields).unjudged == unjudged


def test_they_stay_in_the_rate_and_the_gate_cannot_pass_on_them():
    result = gated("P" * 20, "P" * 10 + "U" * 10)
    new = result.agents[1]
    assert (new.passed, new.valid, new.unjudged, new.pass_rate) == (10, 20, 10, 0.5)
    assert (result.status, result.comparisons[0].conclusion) == (2, "undecided")
    assert "depends on patches that could not be judged" in result.headline
    assert [each.agent for each in result.recommendation.ranking] == ["old", "new"]


@pytest.mark.parametrize(
    ("old", "new", "conclusion", "status"),
    [
        ("P" * 20, "P" * 19 + "U", "undecided", 0),
        ("P" * 20, "F" * 19 + "U", "worse", 1),
        ("U" * 9 + "P" * 11, "P" * 20, "undecided", 0),
        ("U" * 9 + "P" * 11, "F" * 9 + "P" * 11, "undecided", 2),
        ("U" + "F" * 19, "P" * 20, "better", 0),
    ],
)
def test_a_conclusion_holds_however_they_would_have_gone(old, new, conclusion, status):
    result = gated(old, new)
    assert (result.comparisons[0].conclusion, result.status) == (conclusion, status)


outcomes = st.lists(st.text("PFU", min_size=4, max_size=4), min_size=3, max_size=3).map(" ".join)


@settings(max_examples=60)
@given(outcomes, outcomes, st.sampled_from("PF"), st.booleans())
def test_no_verdict_is_worse_for_an_agent_than_having_none(old, new, verdict, early):
    without = gated(old, new, stop_when_decided=early)
    judged = gated(old, new.replace("U", verdict), stop_when_decided=early)
    assert without.status != 0 or judged.status == 0
    assert without.agents[1].pass_rate <= judged.agents[1].pass_rate
    assert without.comparisons[0].conclusion != "better" or judged.comparisons[0].conclusion == "better"
    assert without.recommendation.agent != "new" or judged.recommendation.agent == "new"


@pytest.mark.parametrize(("lost", "stops"), [("I", True), ("U", False)])
def test_a_run_does_not_stop_early_on_them(lost, stops):
    run = run_of(matrix("old", "PF" * 15) + matrix("new", f"{lost}P" * 15), stop_when_decided=True)
    assert bool(EarlyStopping(run.plan, run.trials).finished_agents()) == stops


def test_history_shows_the_fall_and_says_why(tmp_path):
    for day, outcomes in enumerate(("PPPP " * 5, "PPUU " * 5)):
        stored(tmp_path, run_of(matrix("new", outcomes), day=day))
    (agent,) = read_history(Store(tmp_path / ".agentcompat")).agents
    assert [point.pass_rate for point in agent.points] == [1, 0.5]
    assert "10 patches could not be judged" in agent.regressions[0].explanation
