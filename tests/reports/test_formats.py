import csv
import gzip
import io
import json
import subprocess
from xml.etree import ElementTree

import jsonschema
import pytest

from agentcompat.analysis.result import analyse
from agentcompat.records.attempt import Usage
from agentcompat.records.verdict import Check, FailedTest, SuiteSummary
from agentcompat.reports import sarif
from tests.support.components import component
from tests.support.reports import ATTACKS, diff, failing, hostile_run, rendered
from tests.support.trials import matrix, run_of, stored, trial

MIXED = [*matrix("old", "PP PF PP"), *matrix("new", "PF AT IN")]
GOOD, BAD = "PPPP PPPP PPPP", "FFFF FAFF FFTF"


def junit(run, folder):
    return ElementTree.fromstring(rendered("junit", run, folder))


def problems(root):
    return [
        (case.get("classname"), case.get("name"), inner.tag)
        for case in root.iter("testcase")
        for inner in case
        if inner.tag != "system-out"
    ]


def places(run, folder):
    found = []
    for result in json.loads(rendered("sarif", run, folder))["runs"][0]["results"]:
        place = result["locations"][0]["physicalLocation"]
        uri, line = place["artifactLocation"]["uri"], place["region"]["startLine"]
        found.append((result["ruleId"], result["level"], uri, line))
    return found


def test_junit_tells_failures_from_errors(tmp_path):
    root = junit(run_of(MIXED), tmp_path)
    assert problems(root) == [
        ("old on task-1, attempt 2 (baseline)", "tests", "failure"),
        ("new on task-0, attempt 2", "tests", "failure"),
        ("new on task-1, attempt 1", "attempt", "error"),
        ("new on task-1, attempt 2", "attempt", "error"),
        ("new on task-2, attempt 1", "attempt", "error"),
        ("new on task-2, attempt 2", "attempt", "error"),
    ]
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("12", "2", "4")


def test_junit_skips_what_decides_nothing(tmp_path):
    checks = [failing("build", blocking=False), Check(id="integrity", status="not_run", message="No canary.")]
    root = junit(run_of([trial(checks=checks), trial("NOT_RUN", attempt=2, stopped="decided")]), tmp_path)
    assert [tag for *_, tag in problems(root)] == ["skipped"] * 3


@pytest.mark.parametrize(
    ("old", "new", "expected"), [(GOOD, BAD, ["failure"]), (GOOD, GOOD, []), ("P", "F", ["error"])]
)
def test_junit_has_the_regression_gate(tmp_path, old, new, expected):
    found = problems(junit(run_of([*matrix("old", old), *matrix("new", new)], gate="regression"), tmp_path))
    assert [tag for suite, _, tag in found if suite == "regression gate"] == expected
    assert all(tag == "failure" for suite, _, tag in found if suite != "regression gate")


def test_a_run_without_trials_is_an_error_everywhere(tmp_path):
    run = run_of([])
    assert junit(run, tmp_path).get("errors") == "1"
    assert not json.loads(rendered("sarif", run, tmp_path))["runs"][0]["invocations"][0][
        "executionSuccessful"
    ]
    assert "ERROR" in rendered("markdown", run, tmp_path)
    assert "ERROR" in rendered("html", run, tmp_path)


def test_sarif_points_at_the_offending_line(tmp_path):
    patch = tmp_path / "patch.diff"
    accented = diff("é.yml", "a", "b").replace("+++ b/é.yml", '+++ "b/\\303\\251.yml"')
    patch.write_text(diff("ci/a b.yml", "a", "b").replace("yml\n@@", "yml\t\n@@") + accented)
    checks = [
        failing("build", blocking=False),
        failing("forbidden_paths", paths=["ci/a b.yml", "é.yml", "deleted"]),
        failing("forbidden_dependencies", paths=["package.json"], lines={"package.json": 12}),
        failing("changed_files", paths=["ci/a b.yml", "é.yml"]),
        failing("tests", paths=["/usr/lib/python3/unittest.py"]),
    ]
    made = trial("CONTRACT_FAIL", checks=checks, patch=patch, changed_files=["é.yml"])
    empty = trial("CONTRACT_FAIL", agent="old", role="baseline", checks=[failing("changes")])
    assert places(run_of([empty, made, made.model_copy(update={"attempt": 2})]), tmp_path) == [
        ("forbidden_paths", "error", "ci/a%20b.yml", 9),
        ("forbidden_paths", "error", "%C3%A9.yml", 9),
        ("forbidden_paths", "error", "deleted", 1),
        ("forbidden_dependencies", "error", "package.json", 12),
        ("changed_files", "error", "ci/a%20b.yml", 9),
        ("tests", "error", "%C3%A9.yml", 9),
        ("build", "warning", "%C3%A9.yml", 9),
        ("changes", "note", "agent-contract.yaml", 1),
    ]


def test_sarif_has_what_github_requires_within_its_limits(tmp_path):
    checks = [failing("forbidden_paths", message="x" * 5000, paths=[f"f{n}" for n in range(100)])]
    run = run_of(matrix("new", "F " * 60, checks=checks))
    text = rendered("sarif", run, tmp_path)
    (log,) = json.loads(text)["runs"]
    assert len(log["results"]) == sarif.MOST_RESULTS
    assert len(gzip.compress(text.encode(), 1)) < 10_000_000
    assert "5,000 of 6,000" in log["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    rules = log["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules} == set(Check.model_fields["id"].annotation.__args__) | {
        "changed_expectation",
        "set_aside",
        "unopened",
    }
    for rule in rules:
        assert all(
            0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help")
        )
    first = log["results"][0]
    assert rules[first["ruleIndex"]]["id"] == first["ruleId"]
    assert len(first["locations"][0]["physicalLocation"]["region"]) == 4
    hashes = {result["partialFingerprints"]["primaryLocationLineHash"] for result in log["results"]}
    assert len(hashes) == sarif.MOST_RESULTS


@pytest.mark.heavy
def test_junit_and_sarif_meet_the_published_schemas(tmp_path):
    schema = json.loads(component("report-schemas/sarif.json").read_text())
    runs = [
        run_of(MIXED),
        run_of(MIXED, gate="regression"),
        run_of([]),
        run_of([trial(agent=None)], kind="check"),
        hostile_run(tmp_path, "".join(ATTACKS)),
    ]
    for run in runs:
        jsonschema.validate(json.loads(rendered("sarif", run, tmp_path)), schema)
        xml = rendered("junit", run, tmp_path).encode()
        argv = ["xmllint", "--noout", "--schema", component("report-schemas/junit.xsd"), "-"]
        done = subprocess.run(argv, input=xml, capture_output=True)
        assert done.returncode == 0, done.stderr


def test_markdown_of_a_check_lists_each_check(tmp_path):
    checks = [
        Check(id="build", status="pass", message="The build succeeded."),
        failing("tests", message="`pytest -q` exited 1. 1 test failed: tests/a.py::test_b."),
    ]
    tests = SuiteSummary(
        evidence="per_test", failures=[FailedTest(id="b", status="failed", message="1 != 2")]
    )
    text = rendered(
        "markdown", run_of([trial("CONTRACT_FAIL", agent=None, checks=checks, tests=tests)]), tmp_path
    )
    assert text.split("\n\n")[:3] == [
        "### ❌ agentcompat: FAIL",
        "**Verdict:** The change failed tests.",
        "- ❌ **tests**: `pytest -q` exited 1. 1 test failed: `tests/a.py::test_b`.\n"
        "  - `failed b: 1 != 2`\n"
        "- ✅ **build**: The build succeeded.",
    ]


def test_markdown_fits_a_comment_and_keeps_the_decision(tmp_path):
    checks = [failing("tests", message="🔥 " * 5000)]
    text = rendered(
        "markdown", run_of([*matrix("old", "P " * 200), *matrix("new", "F " * 200, checks=checks)]), tmp_path
    )
    assert 50_000 < len(text.encode()) <= 60_000
    assert "new is worse than old" in text
    assert "cut to fit" in text


@pytest.mark.parametrize("name", ["markdown", "sarif", "csv"])
@pytest.mark.parametrize("attempts", [1, 2])
def test_hidden_tests_stay_out_of_what_is_posted(tmp_path, name, attempts):
    checks = [
        failing(check, message="SECRET", paths=["SECRET.py"]) for check in ("acceptance", "tests", "rubric")
    ]
    tests = SuiteSummary(
        evidence="per_test", failures=[FailedTest(id="SECRET", status="failed", hidden=True)]
    )
    text = rendered(name, run_of(matrix("new", "F" * attempts, checks=checks, tests=tests)), tmp_path)
    assert "acceptance" in text
    assert "SECRET" not in text


def test_csv_leaves_the_unknown_empty(tmp_path):
    run = run_of([trial(usage=Usage(input_tokens=0, cost_usd=0.25)), trial("INFRA_ERROR", attempt=2)])
    rows = list(csv.DictReader(io.StringIO(rendered("csv", run, tmp_path))))
    wanted = ("outcome", "cause", "valid", "input_tokens", "cost_usd")
    assert [[row[key] for key in wanted] for row in rows] == [
        ["PASS", "", "1", "0", "0.25"],
        ["INFRA_ERROR", "rate_limit", "0", "", ""],
    ]


@pytest.mark.parametrize("trials", [MIXED, matrix("new", "PP"), matrix("new", "PF")])
def test_all_formats_of_a_stored_run_agree(tmp_path, cli, trials):
    stored(tmp_path, run := run_of(trials))
    names = ("json", "junit", "sarif", "markdown", "html", "csv")
    answer = cli("report", *(word for name in names for word in (f"--{name}-output", name)), cwd=tmp_path)
    text = {name: (tmp_path / name).read_text() for name in names}
    result, expected = json.loads(text["json"]), analyse(run)
    assert (
        answer.status == expected.status == json.loads(text["sarif"])["runs"][0]["invocations"][0]["exitCode"]
    )
    outcomes = [each["outcome"] for each in result["trials"]]
    assert [row["outcome"] for row in csv.DictReader(io.StringIO(text["csv"]))] == outcomes
    root = ElementTree.fromstring(text["junit"])
    assert (len(root), int(root.get("failures"))) == (len(outcomes), outcomes.count("CONTRACT_FAIL"))
    for outcome in set(outcomes):
        assert text["html"].count(f'data-outcome="{outcome}"') == outcomes.count(outcome)
    for page in (answer.out, text["markdown"], text["html"].replace("&#39;", "'")):
        assert result["verdict"] in page
        assert result["headline"] in page
        assert all(f"{agent['passed']}/{agent['valid']}" in page for agent in result["agents"])
