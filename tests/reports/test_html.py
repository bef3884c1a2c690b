"""What the page holds. test_browser.py tests what it does."""

import base64
import html
import random
import re
import zlib

import pytest

from agentcompat.analysis.result import analyse
from agentcompat.common import limits
from agentcompat.records.attempt import Step, Usage
from agentcompat.records.verdict import Check, SetAside, SuiteSummary
from agentcompat.reports import html_charts
from tests.support.reports import diff, evidenced, rendered
from tests.support.repos import git, make_repo, write
from tests.support.trials import matrix, priced, run_of, stored, trial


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
    assert '<line class="join" x1="15.00%" y1="0.00%" x2="85.00%" y2="75.00%"/>' in compare


def test_an_empty_history_has_a_page(tmp_path, cli):
    cli("history", "--html-output", "history.html", cwd=tmp_path)
    assert "No stored run" in (tmp_path / "history.html").read_text()


def file_headings(page):
    headings = re.findall(r'<details class="file".*?<summary>(.*?)</summary>', page)
    return [html.unescape(re.sub("(<.*?>)+", " | ", heading).strip("| ")) for heading in headings]


def test_a_patch_shows_source_first_with_true_names_and_sizes(tmp_path):
    old = {"café.py": "a = 1\n", "docs/plan b/notes.md": "one\n", "win.txt": "a\nb\n"}
    repo = make_repo(tmp_path / "repo", old)
    write(
        repo, {"café.py": "a = 2\n", "docs/plan b/notes.md": "one\ntwo\n", "Cargo.lock": "# pin\n" * 400_000}
    )
    (repo / "win.txt").write_bytes(b"a\r\nb\r\n")
    (repo / "a.png").write_bytes(b"\0" + random.Random(0).randbytes(300_000))
    git(repo, "add", "-A")
    git(repo, "diff", "--cached", "--binary", f"--output={tmp_path / 'patch.diff'}")
    page = rendered("html", run_of([trial(patch=tmp_path / "patch.diff")]), tmp_path)
    assert file_headings(page) == [
        "café.py | +1 −1",  # noqa: RUF001
        "docs/plan b/notes.md | +1 −0",  # noqa: RUF001
        "win.txt | +2 −2 | only line endings change from LF to CRLF (^M marks CRLF)",  # noqa: RUF001
        "Cargo.lock | +400000 −0 | new file",  # noqa: RUF001
        "a.png | new file | binary",
    ]
    assert "+a = 2" in page and len(page) < 100_000


def test_a_crowded_page_uses_its_room_and_keeps_the_end_of_each_transcript(tmp_path, monkeypatch):
    monkeypatch.setattr(
        limits, "REPORT_DETAIL_BYTES", limit := limits.REPORT_DETAIL_BYTES // 20
    )  # as for 400
    made, lottery = evidenced(tmp_path, "text"), random.Random(0)
    steps = [Step(kind="tool_result", text=lottery.randbytes(1500).hex()) for _ in range(200)]
    steps += [Step(kind="tool_call", tool="edit", arguments={"path": "THE-EDIT"})]
    steps += [Step(kind="tool_result", text="." * 9000 + "\x1b[31mTHE-END\x1b[0m")]
    made.transcript.write_text("".join(f"{step.model_dump_json()}\n" for step in steps))
    page = rendered("html", run_of([made.model_copy(update={"attempt": n}) for n in range(1, 21)]), tmp_path)
    details = [
        each if "<" in each else zlib.decompress(base64.b64decode(each)).decode() for each in carried(page)
    ]
    assert ["THE-EDIT" in each and ".THE-END<" in each for each in details] == [True] * 20
    assert 0.8 * limit < len("".join(carried(page))) <= limit


def test_a_green_check_says_why_its_command_failed(tmp_path):
    tests = SuiteSummary(evidence="per_test", set_aside=[SetAside(id="test_a", reason="already_failing")])
    made = evidenced(
        tmp_path, "text", "PASS", tests=tests, checks=[Check(id="tests", status="pass", message="")]
    )
    assert "exit status 1 · 1.0 s · not counted: 1 set aside as already failing" in rendered(
        "html", run_of([made]), tmp_path
    )


def test_the_chart_plots_what_a_success_costs_whatever_an_outage_did():
    def costing(name, outcomes, cost):
        return matrix(name, outcomes, usage=Usage(cost_usd=cost))

    result = analyse(run_of(costing("seldom", "PFFFFFFF", 1) + costing("sure", "PPII", 2)))
    assert [(agent.mean_cost_usd, agent.cost_per_success_usd) for agent in result.agents] == [(1, 8), (2, 2)]
    seldom, sure = html_charts.cost_against_rate(result).marks
    assert seldom.x == pytest.approx(4 * sure.x)


def test_history_tells_runs_and_models_apart_and_breaks_the_cost_where_nothing_passed(tmp_path, cli):
    for hour, (outcomes, model) in enumerate(
        (("PP", "old"), ("FF", "claude-sonnet-4-6"), ("PP", "claude-sonnet-4-6"))
    ):
        stored(tmp_path, run_of(priced("new", outcomes, 1, model=model), day=hour / 24))
    cli("history", "--html-output", "history.html", cwd=tmp_path)
    costs = (
        (tmp_path / "history.html")
        .read_text()
        .partition("Cost per success in each run")[2]
        .partition("</div>")[0]
    )
    assert re.findall(r">(\d\d:\d\d|claude.*?)</text>", costs) == [
        "12:00",
        "13:00",
        "14:00",
        "claude-sonnet-4-6",
    ]
    assert (costs.count('class="join"'), costs.count("point unbounded")) == (0, 1)
