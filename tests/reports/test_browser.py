"""The HTML report in real Chromium."""

from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

from agentcompat.analysis.result import Result, analyse
from agentcompat.analysis.two_runs import compare_runs
from agentcompat.common import limits
from agentcompat.records.attempt import Usage
from agentcompat.reports.formats import write_result
from tests.support.reports import ATTACKS, evidenced, failing, hostile_run
from tests.support.trials import matrix, priced, run_of

pytestmark = pytest.mark.heavy
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of a run or a result. The test fails if the page asks for anything, or the console complains."""
    complaints, pages, address = [], [], (tmp_path / "report.html").as_uri()

    def open_report(run, link="", **options):
        write_result("html", run if isinstance(run, Result) else analyse(run), tmp_path / "report.html")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url.startswith(address) or complaints.append(request.url))
        page.goto(address + link)
        return page

    open_report.complaints = complaints
    yield open_report
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture
def run(tmp_path):
    return run_of(
        [
            evidenced(
                tmp_path / "old", "return 1", "PASS", task="é/sum", agent="old", role="baseline", checks=[]
            ),
            evidenced(tmp_path / "new", "return 2", task="é/sum"),
            *matrix("old", "PP PP", usage=Usage(cost_usd=0.1)),
            *matrix("new", "AT IN", usage=Usage(cost_usd=0.2)),
            *matrix("other", "FF", checks=[failing("build")]),
        ]
    )


def test_the_first_screen_has_the_decision_and_both_charts(show, run):
    page = show(run, viewport={"width": 1280, "height": 720})
    for selector in ("h1", ".rate >> nth=-1", ".plot"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    signs = {each.get_attribute("data-outcome"): each.inner_text() for each in page.locator("#grid a").all()}
    assert len(set(signs.values())) == len(signs) == 6


def test_filters(show, run):
    page = show(run)
    shown = page.locator("#grid a:visible")
    page.select_option("#outcome", "CONTRACT_FAIL")
    expect(shown).to_have_count(3)
    page.select_option("#check", "build")
    expect(shown).to_have_count(2)
    expect(page.locator("#grid tbody th:visible")).to_have_text(["task-0"])
    page.fill("#task", "sum")
    expect(page.locator("#shown")).to_have_text("0 of 12 trials")


def test_a_shared_link_opens_the_trial_beside_the_baseline(show, run):
    page = show(run, "#trial/%C3%A9%2Fsum/new/1")
    expect(page.locator("#trial-title")).to_have_text("new on é/sum, attempt 1")
    expect(page.locator(".row.added")).to_have_text(["+return 2", "+return 1"])
    expect(page.locator(".row.added").first).to_have_attribute("data-number", "9")
    expect(page.locator(".row.added .keyword")).to_have_count(2)
    ours, theirs = (each.bounding_box() for each in page.locator(".patch").all())
    assert (ours["y"], ours["x"] < theirs["x"]) == (theirs["y"], True)
    headings = ["Checks", "Tests and commands", "Patch", "Dependency changes", "Rubric", "Transcript"]
    expect(page.locator("#opened h3")).to_contain_text(headings)
    page.click(".tool_call summary")
    expect(page.locator(".tool_call pre")).to_have_text("command: return 2", use_inner_text=True)


def test_the_keyboard_reaches_every_trial_and_comes_back(show, run):
    page = show(run)
    page.focus("#task")
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#trial-title")).to_have_text("new on task-0, attempt 1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#trial-title")).to_have_text("new on task-0, attempt 2")
    assert page.url.endswith("#trial/task-0/new/2")
    page.keyboard.press("Escape")
    expect(page.locator('#grid a[href$="task-0/new/2"]')).to_be_focused()
    assert "#" not in page.url
    page.keyboard.press("Enter")
    expect(page.locator("#viewer")).to_be_visible()
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()


def test_dark_follows_the_system_and_the_button(show, run):
    page = show(run, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_hostile_text_is_shown_and_does_nothing(show, tmp_path):
    page = show(hostile_run(tmp_path, "".join(ATTACKS)), viewport={"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.locator("#grid a").nth(1).click()
    expect(page.locator("#opened .checks").first).to_contain_text(ATTACKS[0] + ATTACKS[1])
    expect(page.locator(".patch")).to_have_count(2)
    assert page.evaluate("[window.pwned, document.images.length, viewer.scrollWidth]") == [None, 0, 375]


def test_the_policy_stops_markup_that_escaping_missed(show, run):
    page = show(run)
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate(
            "document.body.insertAdjacentHTML('beforeend', '<p onclick=window.pwned=1 id=bait>Bait')"
        )
        page.click("#bait")
    assert page.evaluate("window.pwned") is None
    show.complaints.clear()


def test_a_check_shows_its_one_trial_even_without_scripts(show, tmp_path):
    page = show(
        run_of([evidenced(tmp_path, "return 2", agent=None)], kind="check"), java_script_enabled=False
    )
    expect(page.locator("pre.diff")).to_contain_text("+return 2")
    expect(page.locator(".checks").first).to_be_visible()


def test_a_trial_that_did_not_fit_says_where_it_is(show, run, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_DETAIL_BYTES", 0)
    expect(show(run, "#trial/task-0/new/1").locator("#opened")).to_contain_text("did not fit")


def test_evidence_that_is_compressed_to_fit_opens_like_any_other(show, run, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_DETAIL_BYTES", 2500 * len(run.trials))
    page = show(run, "#trial/%C3%A9%2Fsum/new/1")
    expect(page.locator('[id="trial/%C3%A9%2Fsum/old/1"]')).to_have_attribute("type", "application/zlib")
    expect(page.locator(".patch h4")).to_contain_text(["new", "old"])
    expect(page.locator(".row.added")).to_have_text(["+return 2", "+return 1"])


def screen(width):
    return {"viewport": {"width": width, "height": 720}}


def renamed(trials, task):
    return [each.model_copy(update={"task": task + each.task}) for each in trials]


@pytest.mark.parametrize("width", [390, 1280])
def test_the_first_screen_recommends_and_gives_each_cost_per_success(show, width):
    page = show(run_of(priced("old", "PPP " * 20, 1) + priced("new", "PPP " * 20, 0.5)), **screen(width))
    expect(page.locator("h1")).to_contain_text("Use new.")
    expect(page.locator(".cost")).to_contain_text(["$0.50 per success", "per success"])
    for selector in ("h1", ".cost >> nth=0", ".cost >> nth=1"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)


def test_filters_and_sorting_live_in_the_address(show, run):
    page = show(run)

    def check():
        expect(page.locator("#grid thead th:visible")).to_have_text(["Task", "new"])
        expect(page.locator("#grid tbody th:visible")).to_have_text(["task-0", "é/sum", "task-1"])
        expect(page.locator("#grid a:visible")).to_have_count(4)

    for name, value in {"agent": "new", "outcome": "failed", "sort": "failures"}.items():
        page.select_option(f"#{name}", value)
    check()
    assert page.url.endswith("#?agent=new&outcome=failed&sort=failures")
    page.reload()
    check()
    page.goto("about:blank")
    page.go_back()
    check()


@pytest.mark.parametrize(("width", "letters"), [(390, 58), (390, 184), (1280, 184)])
def test_a_long_name_leaves_the_trials_and_the_agents_names_in_view(show, width, letters):
    trials = renamed(
        [each for name in ("old", "new", "other") for each in matrix(name, "PPF " * 40)], "x" * letters
    )
    page = show(run_of(trials), **screen(width))
    page.locator("#grid tbody tr").nth(30).evaluate("row => row.scrollIntoView({block: 'center'})")
    for selector in ("#grid tbody tr >> nth=30 >> a >> nth=-1", "#grid thead th >> nth=-1"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [390, 1280])
def test_no_label_of_a_comparison_overprints_or_leaves_the_page(show, width):
    trials = [each for n in range(4) for each in priced(f"claude-with-a-long-name-{n}", "PPF " * 5, 1)]
    page = show(compare_runs(run_of(trials), run_of(trials, day=1)), **screen(width))
    boxes = page.locator(".plot text").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 20 and all(box["left"] >= 0 and box["right"] <= width for box in boxes)
    for plot in page.locator(".labelled").all():
        marks = [each.bounding_box() for each in plot.locator(".point > *").all()]
        labels = [each.bounding_box() for each in plot.locator(".label").all()]
        assert max(box["x"] + box["width"] for box in marks) <= min(box["x"] for box in labels)
    for one, other in combinations(boxes, 2):
        beside = one["right"] <= other["left"] or other["right"] <= one["left"]
        assert beside or one["bottom"] <= other["top"] + 1 or other["bottom"] <= one["top"] + 1


def test_going_backwards_keeps_the_focus_out_from_under_the_bar(show, run):
    page = show(run, "#trial/%C3%A9%2Fsum/new/1", viewport={"width": 390, "height": 400})
    page.locator("#opened summary").last.focus()
    bar, gaps = page.locator("dialog nav").bounding_box(), []
    while page.evaluate("document.getElementById('opened').contains(document.activeElement)"):
        gaps.append(page.locator(":focus").bounding_box()["y"] - bar["y"] - bar["height"])
        page.keyboard.press("Shift+Tab")
    assert len(gaps) > 10 and min(gaps) >= 0


def test_closing_trials_leaves_nothing_for_back_to_step_through(show, run):
    page = show(run)
    for number in range(3):
        page.locator("#grid a").nth(number).click()
        page.click("#close")
        page.wait_for_url(lambda url: "#" not in url)
    page.go_back()
    assert page.url == "about:blank"


@pytest.mark.parametrize("trials", [1, 12])
def test_a_link_to_an_unknown_trial_says_so(show, run, trials):
    page = show(run_of(run.trials[:trials]), "#trial/gone/new/1")
    expect(page.get_by_role("alert")).to_contain_text("This report has no trial/gone/new/1")
