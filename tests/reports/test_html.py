"""What the page holds. test_browser.py tests what it does."""

import re

import pytest

from agentcompat.analysis.result import analyse
from agentcompat.common import limits
from agentcompat.records.attempt import Step, Usage
from agentcompat.reports import html_charts
from tests.support.reports import diff, evidenced, rendered
from tests.support.trials import matrix, run_of, stored


def carried(page):
    return re.findall(r"<script type=.*?>(.*?)</script>", page, re.DOTALL)


def test_long_evidence_is_cut_with_a_link_to_all_of_it(tmp_path):
    made = evidenced(
        tmp_path / "a b", "short", log="FIRST\n" + "noise\n" * 100_000 + "\x1b[31mLAST\x1b[0m\r\n"
    )
    made.patch.write_text(diff("a.py", "old", "new") * 20_000)
    made.transcript.write_text(f"{Step(kind='message', text='again').model_dump_json()}\n" * 2000)
    page = rendered("html", run_of([made]), tmp_path)
    assert "noise\nLAST\n" in page
    assert "FIRST" not in page
    assert set(re.findall(r'In full: <a href="(.*?)"', page)) == {
        f"a%20b/{name}" for name in ("out", "patch.diff", "transcript.jsonl")
    }


def test_a_run_copied_without_its_evidence_still_renders(tmp_path):
    made = evidenced(tmp_path, "text")
    made.patch.unlink()
    made.transcript.write_text("{damaged")
    page = rendered("html", run_of([made]), tmp_path)
    assert 'Not found: <a href="patch.diff"' in page
    assert 'Could not be read: <a href="transcript.jsonl"' in page


@pytest.mark.parametrize(("limit", "all_fit"), [(400_000, True), (10_000, False)])
def test_evidence_stays_within_the_limit(tmp_path, monkeypatch, limit, all_fit):
    monkeypatch.setattr(limits, "REPORT_DETAIL_BYTES", limit)
    made = evidenced(tmp_path, "<wide>" * 20_000)
    page = rendered("html", run_of([made.model_copy(update={"attempt": n}) for n in range(1, 21)]), tmp_path)
    assert len("".join(carried(page)).encode()) <= limit
    assert (len(carried(page)) == 20) == all_fit
    assert page.count('data-outcome="') == 20


@pytest.mark.parametrize("cost", [0, 0.00002, 0.25, 1, 1234.5])
def test_marks_and_labels_stay_on_the_chart_and_apart(cost):
    trials = [each for name in "abcde" for each in matrix(name, "PP", usage=Usage(cost_usd=cost))]
    chart = html_charts.cost_against_rate(analyse(run_of([*trials, *matrix("unpriced", "P")])))
    top = float(chart.x_ticks[-1][1].strip("$").replace(",", ""))
    assert [mark.x * top for mark in chart.marks] == pytest.approx([cost] * 5)
    assert all(0 <= mark.x <= 1 and 0 <= mark.label_y <= 1 for mark in chart.marks)
    assert len({round(mark.label_y, 2) for mark in chart.marks}) == 5


def test_history_and_compare_plot_the_regression(tmp_path, cli):
    for day in range(6):
        outcomes, version = ("PPPP " * 5, "1.0") if day < 3 else ("FFFP " * 5, "<2.0>")
        stored(
            tmp_path, run_of(matrix("new", outcomes, agent_version=version, usage=Usage(cost_usd=1)), day=day)
        )
    assert cli("history", "--html-output", "history.html", cwd=tmp_path).status == 0
    assert cli("compare", "run-0", "run-5", "--html-output", "compare.html").status == 1
    history, compare = ((tmp_path / f"{name}.html").read_text() for name in ("history", "compare"))
    assert "new regressed in run run-3" in history
    assert [history.count(f'class="{kind}"') for kind in ("point regression", "join", "event")] == [1, 10, 2]
    assert "<2.0>" not in history
    assert '<line class="join" x1="10.00%" y1="0.00%" x2="45.00%" y2="75.00%"/>' in compare


def test_an_empty_history_has_a_page(tmp_path, cli):
    cli("history", "--html-output", "history.html", cwd=tmp_path)
    assert "No stored run" in (tmp_path / "history.html").read_text()
