import pytest

from agentcompat.common.errors import ConfigError
from agentcompat.common.files import File
from agentcompat.config.rubric import Diagnosis, Rubric
from agentcompat.git.change import Change
from agentcompat.git.log import PastCommit
from agentcompat.git.start import capture
from agentcompat.judge.diagnosis import names_commit, names_file
from agentcompat.judge.rubric import preflight_rubric, rubric_check, score_rubric
from agentcompat.records.verdict import Check, CommandResult
from tests.support.repos import commit, git, make_repo

CHECKS = [
    Check(id="tests", status="pass", message="3 passed"),
    Check(id="build", status="fail", message="broke"),
]
DIAGNOSIS = {"diagnosis": {"commit": "Count in milliseconds", "files": "cache.py"}}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("repo"), {"cache.py": "TTL = 1\n", "old.py": "", "same.py": ""})
    commit(repo, {"cache.py": "TTL = 1000\n"}, "Count in milliseconds\n\nFor the metrics.")
    commit(repo, {"README.md": ""}, "Describe the cache")
    return repo


@pytest.fixture(scope="module")
def change(repo):
    return Change(
        capture(str(repo)), {"cache.py": File("\ufeffTTL = 60\r\n# café\r\n".encode()), "old.py": None}
    )


def run_command(line):
    ending = {"exit_code": {"true": 0, "false": 1, "hang": 0}[line], "timed_out": line == "hang"}
    return CommandResult(command=line, purpose="rubric", seconds=0, stdout="out", stderr="err", **ending)


def score(change, *criteria, message=None, **keys):
    rubric = Rubric.model_validate(
        {"criteria": [{"id": f"c{n}", **one} for n, one in enumerate(criteria)], **keys}
    )
    return score_rubric(rubric, checks=CHECKS, change=change, final_message=message, run_command=run_command)


@pytest.mark.parametrize(
    ("criterion", "status", "evidence"),
    [
        ({"check": "tests"}, "pass", "3 passed"),
        ({"check": "build"}, "fail", "broke"),
        ({"check": "acceptance"}, "not_run", "earns nothing"),
        ({"command": "true"}, "pass", "status 0"),
        ({"command": "false"}, "fail", "status 1"),
        ({"command": "hang"}, "fail", "timed out"),
        ({"file": {"path": "./cache.py"}}, "pass", "exists"),
        ({"file": {"path": "old.py"}}, "fail", "does not exist"),
        ({"file": {"path": "old.py", "exists": False}}, "pass", "does not exist"),
        ({"file": {"path": "old.py", "changed": True}}, "pass", "is changed"),
        ({"file": {"path": "old.py", "lacks": "x"}}, "fail", "does not exist"),
        ({"file": {"path": "same.py", "changed": True}}, "fail", "is not changed"),
        (
            {"file": {"path": "cache.py", "contains": "60\n# café", "matches": "^TTL = 60$"}},
            "pass",
            "matches",
        ),
        ({"file": {"path": "cache.py", "contains": ["TTL", "1000"]}}, "fail", "cache.py lacks '1000'"),
        ({"file": {"path": "cache.py", "lacks": "TTL"}}, "fail", "contains 'TTL'"),
        ({"file": {"path": "cache.py", "matches": r"\d{3}"}}, "fail", "does not match"),
    ],
)
def test_each_kind_of_criterion(change, criterion, status, evidence):
    result = score(change, criterion)
    assert (result.criteria[0].status, result.passed) == (status, status == "pass")
    assert evidence in result.criteria[0].evidence


def test_the_pass_mark_is_reached_exactly(change):
    criteria = [
        {"check": "tests", "weight": 0.1},
        {"command": "true", "weight": 0.7},
        {"check": "build", "weight": 0.2},
    ]
    assert score(change, *criteria, pass_mark=0.8).passed
    assert not score(change, *criteria, pass_mark=0.81).passed


def test_a_required_criterion_blocks_whatever_the_score(change):
    result = score(change, {"check": "tests"}, {"check": "build", "weight": 0, "required": True})
    check = rubric_check(result)
    assert (result.score, check.status, check.blocking) == (1, "fail", True)
    assert "c1 (required)" in check.message


@pytest.mark.parametrize(
    ("message", "status", "points"),
    [(None, "not_run", 1), (" \n", "not_run", 0.5), ("Fixed.", "fail", 0.5), ("It was cache.py.", "pass", 1)],
)
def test_only_a_diagnosis_that_nobody_could_give_is_left_out(change, message, status, points):
    result = score(change, {"check": "tests"}, DIAGNOSIS | {"required": True}, message=message)
    assert (result.criteria[1].status, result.score, result.passed) == (status, points, points == 1)


def test_a_rubric_with_nothing_to_score_does_not_block(change):
    assert rubric_check(score(change, DIAGNOSIS)).status == "not_run"
    assert rubric_check(score(change, DIAGNOSIS, message="")).status == "fail"


def test_the_guilty_commit_is_found_in_the_real_history(change, repo):
    guilty, innocent = (git(repo, "rev-parse", "--short", ref) for ref in ("HEAD~", "HEAD"))
    assert score(change, DIAGNOSIS, message=f"Since {guilty}.").passed
    assert not score(change, DIAGNOSIS, message=f"Since {innocent}.").passed
    assert not score(change, DIAGNOSIS, message=git(repo, "log", "--oneline")).passed


HISTORY = [
    PastCommit(("a1" * 20,), "Add the cache"),
    PastCommit(("b2" * 20,), "Count the time"),
    PastCommit(("c3" * 20, "f6" * 20), "Count the time in milliseconds"),
    PastCommit(("d4" * 20,), "Fix"),
]


@pytest.mark.parametrize(
    ("message", "holds"),
    [
        ("Introduced in `c3c3c3c`.", True),
        ("C3" * 20, True),
        ("In my workspace that is f6f6f6f6.", True),
        ("c3c3c3c broke it; b2b2b2b was the last good one. My fix is small.", True),
        ('The commit "count the time in\nmilliseconds", after a1a1a1a.', True),
        ("c3c3c3", False),
        ("c3c3c3c0", False),
        ("0c3c3c3c", False),
        ("b2b2b2b", False),
        ("One of a1a1a1a, b2b2b2b, c3c3c3c.", False),
        ("c3c3c3c, or Add the cache, or 'Fix'", False),
    ],
)
@pytest.mark.parametrize("guilty", ["Count the time in milliseconds", "C3C3C3C"])
def test_naming_a_commit(guilty, message, holds):
    assert names_commit(Diagnosis(commit=guilty), message, HISTORY)[0] is holds


def test_a_guilty_commit_that_the_history_lacks_is_the_rubrics_fault(change):
    rubric = Rubric.model_validate({"criteria": [{"id": "a", "diagnosis": {"commit": "Never made"}}]})
    with pytest.raises(ConfigError, match="matches 0 commits"):
        preflight_rubric(rubric, change.start)


PATHS = [
    "README.md",
    "LICENSE",
    "go.mod",
    "shop/cache.py",
    "shop/api.py",
    "shop/db.py",
    "tests/test_api.py",
    "tests/test_db.py",
]


@pytest.mark.parametrize(
    ("message", "holds"),
    [
        ("The bug was in cache.py.", True),
        ("See [it](/home/me/repo/shop/cache.py:12), which api.py calls", True),
        (r"**.\shop\cache.py**", True),
        ("shop/cache.py; tests/test_api.py and tests/test_db.py pass", True),
        ("the cache", False),
        ("test_cache.py or cache.pyc or other/cache.py", False),
        ("cache.py, api.py or db.py", False),
        ("cache.py README.md LICENSE go.mod", False),
        ("\n".join(PATHS), False),
    ],
)
def test_naming_a_file(message, holds):
    assert names_file(Diagnosis(files=("shop/cache.py",)), message, PATHS)[0] is holds


@pytest.mark.parametrize(
    ("guilty", "message", "holds"),
    [
        ("app/[id]/page.tsx", "in page.tsx", False),
        ("app/[id]/page.tsx", "in app/[id]/page.tsx.", True),
        ("docs/mon café.txt", "in `mon café.txt`", True),
    ],
)
def test_namesakes_and_odd_names(guilty, message, holds):
    paths = ["app/page.tsx", "app/[id]/page.tsx", "docs/mon café.txt"]
    assert names_file(Diagnosis(files=(guilty,)), message, paths)[0] is holds
