import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.ecosystems.junit import add_entries, parse_report
from agentcompat.ecosystems.recorder import Recorder
from tests.support.components import corpus
from tests.support.runners import statuses

REPORT = """<testsuites><testsuite name="outer" tests="9"><testsuite name="inner">
<testcase classname="org.shop.CartTest" name="adds(int)[1]"/>
<testcase classname="org.shop.CartTest" name="retries"><flakyFailure/></testcase>
<testcase classname="org.shop.CartTest" name="twice"/>
<testcase classname="org.shop.CartTest" name="twice"><failure message="wrong sum"/></testcase>
<testcase classname="org.shop.CartTest" name="off" status="disabled"/>
<testcase/>
</testsuite></testsuite></testsuites>"""
EXPECTED = {
    "org.shop.CartTest::adds(int)[1]": "passed",
    "org.shop.CartTest::off": "skipped",
    "org.shop.CartTest::retries": "passed",
    "org.shop.CartTest::twice": "passed",
    "org.shop.CartTest::twice #2": "failed",
}


def counts(found):
    counted = Counter(item.status for item in found)
    return {
        name: counted[name.replace("errored", "error")] for name in ("passed", "failed", "errored", "skipped")
    }


def test_other_projects_reports_read_as_expected(tmp_path):
    for report in (path for path in corpus("junit") if path.suffix == ".xml"):
        expected = json.loads(report.with_suffix(".expected.json").read_text())
        entries = parse_report(report.read_bytes())
        assert counts(entries).items() <= expected.items(), report.name
        assert sum(entry.flaky for entry in entries) == expected.get("flaky", 0), report.name
        recorder = Recorder(tmp_path, tmp_path)
        add_entries(entries, recorder)
        by_id = counts([*recorder.cases.values(), *(entry for entry in entries if entry.is_load_error)])
        # Namesakes are tests of their own, except where pytest repeats an id for a retry or a teardown.
        merged = any(entry.suite == "pytest" for entry in entries) and expected.get("by_id")
        assert by_id.items() <= (merged or expected).items(), report.name


def test_a_named_report_is_read(observe):
    run = observe({"sample": "\ufeff" + REPORT}, "mkdir out && cp sample out/a.xml", junit=["**/*.xml"])
    assert (statuses(run), run.runners, run.canary) == (EXPECTED, ("junit",), "absent")
    assert run.cases["org.shop.CartTest::retries"].flaky
    assert run.cases["org.shop.CartTest::adds(int)[1]"].function == "org.shop.CartTest::adds"


@pytest.mark.parametrize(
    ("folder", "runner"), [("target/surefire-reports", "maven"), ("build/test-results/test", "gradle")]
)
def test_the_usual_folders_need_no_setting(observe, folder, runner):
    source = "shop/cart/src/test/java/org/shop/CartTest.java"
    command = f"mkdir -p shop/cart/{folder} && cp sample shop/cart/{folder}/TEST-org.shop.CartTest.xml"
    run = observe({"sample": REPORT, "shop/pom.xml": "", source: ""}, command)
    assert statuses(run) == {f"shop/cart::{name}": status for name, status in EXPECTED.items()}
    assert (run.runners, {case.file for case in run.cases.values()}) == ((runner,), {source})


def test_old_reports_links_and_pipes_never_count(observe):
    files = {
        ".gitignore": "",
        "out/old.xml": REPORT,
        "target/surefire-reports/TEST-old.xml": REPORT,
        "sample": REPORT,
    }
    command = "ln -s ../sample out/link.xml && mkfifo out/pipe.xml && ln -s out linked"
    run = observe(files, command, junit=["out/*.xml", "linked/*.xml"])
    assert (run.result.exit_code, run.cases, run.runners) == (0, {}, ())


def test_a_report_that_was_cut_short_is_a_load_error(observe):
    run = observe({"sample": REPORT[:200]}, "cp sample out.xml", junit=["out.xml"])
    assert (run.cases, list(run.load_errors)) == ({}, ["out.xml"])


def test_a_class_that_could_not_start_is_a_load_error(tmp_path):
    report = b'<testsuite><testcase classname="a.CartTest" name="initializationError"><error/></testcase></testsuite>'
    recorder = Recorder(tmp_path, tmp_path)
    add_entries(parse_report(report), recorder)
    assert (recorder.cases, list(recorder.load_errors)) == ({}, ["a.CartTest"])


def test_entities_cannot_blow_up():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    assert (
        parse_report(f'<!DOCTYPE t [<!ENTITY e0 "x">{entities}]><testsuite>&e10;</testsuite>'.encode())
        is None
    )


@given(st.integers(0, len(REPORT)), st.binary(max_size=8))
def test_damage_never_raises(tmp_path, position, noise):
    content = REPORT.encode()
    entries = parse_report(content[:position] + noise + content[position:]) or []
    recorder = Recorder(tmp_path, tmp_path)
    add_entries(entries, recorder)
    assert len(recorder.cases) <= len(entries)
