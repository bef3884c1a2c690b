"""What needs review, what was set aside and what no test opened are in every format."""

import pytest

from agentcompat.analysis.result import analyse
from agentcompat.records.verdict import ChangedExpectation, Check, SetAside, SuiteSummary
from agentcompat.reports.formats import FORMATS
from agentcompat.reports.terminal import print_result
from agentcompat.reports.terminal_summary import print_summary
from tests.support.reports import evidenced, failing, rendered
from tests.support.trials import run_of, trial

PRINTERS = {"terminal": print_result, "summary": print_summary}
CAVEATS = SuiteSummary(
    evidence="per_test",
    set_aside=[SetAside(id="test_wobbly", reason="flaky")],
    already_failing=["test_old_wound"],
    unopened=["native.c"],
)
CHANGED = SuiteSummary(
    evidence="per_test",
    changed_expectations=[
        ChangedExpectation(file="test_a.py", line=7, before="total == 41", after="total == 42")
    ],
)


@pytest.fixture
def shown(tmp_path, capsys):
    def show(name, *trials):
        run = run_of(trials)
        if name in FORMATS:
            return rendered(name, run, tmp_path)
        PRINTERS[name](analyse(run))
        return capsys.readouterr().out

    return show


@pytest.mark.parametrize("attempts", [1, 12])
@pytest.mark.parametrize("name", [*FORMATS, *PRINTERS])
def test_a_pass_names_what_it_does_not_vouch_for(shown, name, attempts):
    text = shown(name, *(trial(tests=CAVEATS, attempt=number + 1) for number in range(attempts)))
    assert [word for word in ("test_wobbly", "flaky", "test_old_wound", "native.c") if word not in text] == []


@pytest.mark.parametrize("name", [*FORMATS, *PRINTERS])
def test_a_change_that_needs_review_shows_each_expectation_before_and_after(shown, name):
    text = shown(name, trial("CONTRACT_FAIL", agent=None, tests=CHANGED, needs_review=True))
    assert "needs review" in text.lower().replace("_", " ")
    assert "test_a.py" in text and text.index("total == 41") < text.index("total == 42")


@pytest.mark.parametrize("name", ["html", "markdown", *PRINTERS])
def test_a_run_names_the_tasks_that_need_review(shown, name):
    text = shown(name, trial(), trial("CONTRACT_FAIL", task="task-1", tests=CHANGED, needs_review=True))
    assert "Needs review: 1 trial of task-1 failed only" in text


def test_the_page_says_what_each_repeat_was_for_and_shows_it_last(shown, tmp_path):
    made = evidenced(tmp_path, "text")
    commands = [made.commands[0].model_copy(update={"purpose": each}) for each in ("control", "tests")]
    page = shown("html", made.model_copy(update={"commands": commands}))
    assert page.index("<small>tests · exit") < page.index(
        "<small>the failures again, without the patch · exit"
    )


def test_needing_review_leaves_the_status_as_it_is():
    result = analyse(run_of([trial("CONTRACT_FAIL", agent=None, needs_review=True)], kind="check"))
    assert (result.status, result.headline.startswith("The change needs review")) == (1, True)


@pytest.mark.parametrize("name", ["markdown", "sarif", "csv"])
def test_beside_hidden_tests_no_name_of_a_test_is_posted(shown, name):
    checks = [Check(id="tests", status="pass", message="Passed."), failing("acceptance")]
    assert "test_wobbly" not in shown(name, trial("CONTRACT_FAIL", tests=CAVEATS, checks=checks))


@pytest.mark.parametrize("name", ["markdown", "sarif", "csv"])
def test_beside_hidden_tests_what_the_patch_itself_changed_is_still_posted(shown, name):
    tests = CHANGED.model_copy(update={"unopened": ("native.c",)})
    text = shown(name, trial("CONTRACT_FAIL", tests=tests, checks=[failing("acceptance")]))
    assert "native.c" in text and "total == 42" in text
