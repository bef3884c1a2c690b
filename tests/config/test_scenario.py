from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from agentcompat.common.errors import ScenarioError
from agentcompat.config.scenario import Scenario, load_scenario
from agentcompat.config.scenario_values import commit_date
from agentcompat.git.sha_prediction import predict_history
from tests.support.scenarios import scenario_data

TYPED = """\
name: 1.10
files: [{path: 007}, {path: notes.txt}]
commits:
  - message: 2026-02-01
    author_date: 2026-02-01 09:00
    files:
      - {path: 007, content: 1.10}
      - path: notes.txt
        content: |
          café
          no
"""
FAULTY = """\
name: not a name
seded_bug: x
files:
  - {path: a}
  - {path: unused}
commits:
  - {message: One, author_date: 2026-02-02, files: [{path: a, content: x}]}
  - message: Two
    author_date: 2026-02-01
    files:
      - {path: a, content: x}
      - {path: unlisted, content: y, executable: perhaps}
"""


def refusal(data):
    with pytest.raises(ValidationError) as caught:
        Scenario.model_validate(data)
    return str(caught.value)


def load(tmp_path, content):
    (tmp_path / "s.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(tmp_path / "s.yaml")


def test_what_yaml_would_retype_stays_as_typed(tmp_path):
    scenario = load(tmp_path, TYPED)
    commit = scenario.commits[0]
    assert (scenario.name, commit.message) == ("1.10", "2026-02-01\n")
    assert (commit.files[0].path, commit.files[0].content) == ("007", "1.10")


def test_a_bom_and_crlf_change_no_sha(tmp_path):
    saved_on_windows = TYPED.replace("\n", "\r\n").encode("utf-8-sig")
    assert predict_history(load(tmp_path, saved_on_windows)) == predict_history(load(tmp_path, TYPED))


def test_null_content_is_refused_by_name(tmp_path):
    with pytest.raises(ScenarioError, match=r"s\.yaml:7: .*'007' needs `content`.*quotes around null"):
        load(tmp_path, TYPED.replace("content: 1.10", "content: null"))


def test_all_mistakes_come_at_once_with_their_lines(tmp_path):
    with pytest.raises(ScenarioError) as caught:
        load(tmp_path, FAULTY)
    expected = [
        (1, "not a GitHub repository name"),
        (2, "did you mean 'seeded_bug'"),
        (5, "no commit touches 'unused'"),
        (9, "strictly ascend"),
        (11, "same content"),
        (12, "true or false"),
        (12, "not in the manifest"),
    ]
    assert len(caught.value.problems) == len(expected)
    for problem, (line, words) in zip(caught.value.problems, expected, strict=True):
        assert problem.line == line and words in problem.message


def test_a_missing_file_is_a_scenario_error(tmp_path):
    with pytest.raises(ScenarioError, match="cannot be read"):
        load_scenario(tmp_path / "absent.yaml")


def test_a_missing_rubric_is_no_error_until_scoring():
    assert Scenario.model_validate(scenario_data({"a": ""}, rubric="absent.yaml")).rubric == "absent.yaml"


@pytest.mark.parametrize(
    "path",
    [
        *(
            "",
            "/etc/x",
            "C:/x",
            "../x",
            "a/../b",
            "./a",
            "a//b",
            "a/",
            "a\\b",
            "a\0b",
            "x" * 256,
            "ab/" * 300 + "x",
        ),
        *(
            ".git",
            "a/.GIT/config",
            ".git./x",
            ".git /x",
            "GIT~1/x",
            ".git::$INDEX_ALLOCATION/x",
            ".g\u200cit/x",
        ),
        ".gitmodules/x",
    ],
)
def test_paths_that_git_cannot_hold(path):
    assert "files.0.path" in refusal(scenario_data({path: "x"}))


@pytest.mark.parametrize("name", ["", ".", "..", "a b", "a/b", "é", "x" * 101, "a.git", "a.WIKI", "a\n"])
def test_names_that_github_cannot_hold(name):
    assert "GitHub" in refusal(scenario_data({"a": "x"}, name=name))


@pytest.mark.parametrize(
    ("commits", "words"),
    [
        ([], "add a commit"),
        ([{"a": "x"}, {}], "at least one file"),
        ([{"a": None}], "does not exist"),
        ([{"a": "x"}, {"a": None}, {"a": None}], "does not exist"),
        ([{"a": "x"}, {"a": "x"}], "same content"),
        ([{"a": "x", "a/b": "y"}], "'a' would be both a file and a folder"),
        ([{"a/b/c": "x"}, {"a/b": "y"}], "'a/b' would be both a file and a folder"),
        ([{"a/b": "x", "a/c": "x"}, {"a/b": None, "a": "y"}], "both a file and a folder"),
        ([{"a": "x"}, {"a": {"delete": True, "content": "y"}}], "both written and deleted"),
        ([{"a": {"executable": True}}], "needs `content`"),
    ],
)
def test_impossible_histories(commits, words):
    assert words in refusal(scenario_data(*commits))


def test_repeated_paths():
    data = scenario_data({"a": "x"})
    data["files"] *= 2
    data["commits"][0]["files"].append({"path": "a", "content": "y"})
    assert "in the manifest; keep one" in refusal(data)
    assert "in one commit" in refusal(data)


@pytest.mark.parametrize("message", ["", " \n", "a\0b"])
def test_messages_that_git_cannot_hold(message):
    data = scenario_data({"a": "x"})
    data["commits"][0]["message"] = message
    assert "commits.0.message" in refusal(data)


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2026-02-01T09:00:00Z",
            "2026-02-01t09:00:00z",
            "2026-02-01 09:00",
            "2026-2-1 9:00:00",
            "2026-02-01T09:00:00.9Z",
        ),
        *(
            "2026-02-01 09:00:00 UTC",
            "2026-02-01T14:30:00+05:30",
            "2026-02-01 10:00:00 +0100",
            "2026-01-31 23:00:00 -10",
        ),
    ],
)
def test_spellings_of_one_date(written):
    assert commit_date(written) == datetime(2026, 2, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "yesterday",
        "01/02/2026",
        "1769936400",
        "2026-02-30",
        "2026-02-01T09:00+24:00",
        "1970-01-01T00:30+01:00",
    ],
)
def test_dates_that_are_refused(written):
    with pytest.raises(ValueError, match=r"not a|before 1970"):
        commit_date(written)


def test_dates_must_differ_by_a_whole_second():
    data = scenario_data({"a": "x"}, {"a": "y"})
    data["commits"][0]["author_date"] = "2026-02-01T09:00:00.1Z"
    data["commits"][1]["author_date"] = "2026-02-01T10:00:00.9+01:00"
    assert "strictly ascend" in refusal(data)


KEYS = st.sampled_from(["name", "files", "commits", "path", "content", "delete", "message", "author_date"])
JUNK = st.recursive(
    st.none() | st.sampled_from(["", "a", "a/b", "true", "2026-02-01", "9999-12-31T23:59-12"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.data())
def test_any_damage_is_a_validation_error_or_harmless(data):
    written = scenario_data({"a": "x"}, {"a": None, "a/b": "y"})
    commit = written["commits"][1]
    place = data.draw(st.sampled_from([written, written["files"][0], commit, commit["files"][0]]))
    place[data.draw(st.sampled_from(sorted(place)))] = data.draw(JUNK)
    with suppress(ValidationError):
        assert predict_history(Scenario.model_validate(written))
