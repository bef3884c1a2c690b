import random

import pytest

from agentcompat.analysis import explanations
from agentcompat.analysis.activity import compare_activity
from agentcompat.analysis.history import read_history
from agentcompat.analysis.result import analyse
from agentcompat.records.activity import Activity, CommandFailure
from agentcompat.records.attempt import Environment
from agentcompat.reports import activity as report
from agentcompat.runs.store import Store
from tests.support.trials import matrix, run_of, stored

USUAL = {
    "tool_calls": 9,
    "reads": 4,
    "searches": 1,
    "edits": 2,
    "skills": {},
    "mcp_tools": {},
    "ran_tests": True,
}


def acting(agent, outcomes, environment=(), **activity):
    made = Environment(sandbox="bubblewrap", **dict(environment))
    return matrix(agent, outcomes, activity=Activity(**USUAL | activity), environment=made)


CAREFUL = {"outcomes": "PPP " * 6, "tested_after_last_edit": True}
HASTY = {"outcomes": "FFF " * 6, "tested_after_last_edit": False}
EXPLANATION = "It ran the tests after its last edit in 0% of trials, down from 100%"


def test_a_regression_is_explained_by_what_the_agent_did():
    (comparison,) = analyse(run_of(acting("old", **CAREFUL) + acting("new", **HASTY, reads=1))).comparisons
    assert f"{EXPLANATION}; made 1.0 reads a trial, down from 4.0." in explanations.explain(comparison)
    assert comparison.activity["ran_tests"].conclusion == "undecided"


def test_history_explains_a_regression_and_names_the_skill_that_changed(tmp_path):
    for day, (habits, skill) in enumerate([(CAREFUL, "aaaa"), (HASTY, "bbbb")]):
        stored(
            tmp_path, run_of(acting("new", **habits, environment={"extensions": {"skill:x": skill}}), day=day)
        )
    (history,) = read_history(Store(tmp_path / ".agentcompat")).agents
    assert history.regressions[0].explanation.endswith(f"What differed: skill:x aaaa -> bbbb. {EXPLANATION}.")
    assert [point.habit_changes for point in history.points] == ["", f"{EXPLANATION}."]
    table = report.history_table(history)
    assert [row[table.headings.index("ran the tests after its last edit")] for row in table.rows] == [
        "100% (18/18)",
        "0% (0/18)",
    ]


def test_what_one_agent_does_not_report_is_not_compared():
    result = analyse(run_of(acting("old", **CAREFUL) + matrix("new", "FFF " * 6)))
    assert result.comparisons[0].activity == {}
    assert ["reads a trial", "4.0", "-"] in report.tables(result)[0].rows


@pytest.mark.parametrize(
    ("skills", "note"),
    [
        ({"x": 2}, "The skill x was used by new in 2 of 2 trials."),
        ({}, "The skill x was used by new in 0 of 2 trials. So this run cannot show what using it does."),
        (None, "Whether new used the skill x is unknown: no tool calls were reported."),
    ],
)
def test_the_report_says_how_often_the_thing_under_test_was_used(skills, note):
    given = {"extensions": {"skill:x": "aaaa"}, "under_test": ["skill:x"]}
    assert report.notes(analyse(run_of(acting("old", "PP") + acting("new", "PP", given, skills=skills)))) == [
        note
    ]


def test_false_claims_and_failing_commands_are_told():
    failures = [CommandFailure(command="make lint", times=3, message="no rule")]
    result = analyse(
        run_of(acting("new", "FF", claim="Done.", claimed_success_but_failed=True, failures=failures))
    )
    assert report.notes(result) == [
        'new claimed success in 2 of its 2 failed trials: "Done."',
        "The command that failed most was `make lint`, in 2 of new's 2 trials.",
    ]
    assert report.tables(result)[-1].rows == [["make lint", "new", "2/2", "no rule"]]


def test_a_gap_on_one_tag_is_found_and_each_tag_raises_the_bar():
    trials = matrix("old", "PPPPP PPPPP PPPPP") + matrix("new", "FFFFF PPPPP PPPPP")
    tags = {"task-0": ["api"], "task-1": ["ui"]}
    result = analyse(run_of(trials, tags=tags))
    assert [(tag.tag, tag.comparisons[0].conclusion) for tag in result.tags] == [
        ("api", "worse"),
        ("ui", "undecided"),
    ]
    assert report.notes(result) == ["On tasks tagged api, new is worse than old by 100 points."]
    assert report.notes(analyse(run_of(trials, tags=tags | {"task-2": list("abcdefgh")}))) == []


def test_equal_agents_are_seldom_said_to_act_differently():
    lottery, runs = random.Random(1), 150
    template = matrix("any", "PPP " * 10)

    def side(leanings):
        return [
            made.model_copy(update={"activity": drawn(leanings[number // 3])})
            for number, made in enumerate(template)
        ]

    def drawn(leaning):
        counts = {name: int(lottery.expovariate(0.2) * leaning) for name in ("reads", "searches", "edits")}
        habits = ("ran_tests", "tested_after_last_edit", "claimed_success_but_failed", "failed_commands")
        return Activity(**counts, **{name: int(lottery.random() < leaning) for name in habits})

    alarms = 0
    for _ in range(runs):
        leanings = [lottery.uniform(0.2, 0.8) for _ in range(10)]
        compared = compare_activity([side(leanings), side(leanings)], candidates=1)
        alarms += any(each.conclusion != "undecided" for each in compared.values())
    assert len(compared) == 7
    assert alarms <= 0.05 * runs


def test_generated_tasks_are_reported_apart():
    trials = matrix("old", "PP PF FF") + matrix("new", "PP PP FP")
    tags = {"task-0": ["generated"], "task-1": ["generated"]}
    assert analyse(run_of(trials, tags=tags)).headline.startswith(
        "Passed on 2 generated tasks: old 3/4, new 4/4. On 1 other task: old 0/2, new 1/2. The verdict counts both"
    )
    assert "generated" not in analyse(run_of(trials, tags=tags | {"task-2": ["generated"]})).headline


def test_a_gain_on_generated_tasks_does_not_hide_a_loss_on_the_others():
    trials = matrix("old", "FFF " * 8 + "PPP " * 8) + matrix("new", "PPP " * 8 + "FFF " * 8)
    headline = analyse(run_of(trials, tags={f"task-{n}": ["generated"] for n in range(8)})).headline
    assert "old 0/24, new 24/24 (better). On 8 other tasks: old 24/24, new 0/24 (worse)." in headline
