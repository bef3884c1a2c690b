import pytest

from agentcompat.common.errors import ConfigError
from agentcompat.config.document import read_document
from agentcompat.config.rubric import Rubric


def load(tmp_path, text):
    (tmp_path / "rubric.yaml").write_text(text)
    return read_document(tmp_path / "rubric.yaml").validate(Rubric)


@pytest.mark.parametrize(("line", "mark"), [("pass_mark: 0.7", 0.7), ("pass_mark: 70%", 0.7), ("", 1)])
def test_pass_mark(tmp_path, line, mark):
    assert load(tmp_path, f"{line}\ncriteria: [{{id: a, check: tests}}]").pass_mark == mark


@pytest.mark.parametrize(
    ("criterion", "words"),
    [
        ("{id: a, check: tests}", "duplicate id"),
        ("{id: b}", "exactly one of"),
        ("{id: b, check: tests, command: make}", "exactly one of"),
        ("{id: b, check: rubric}", "'acceptance'"),
        ("{id: b, check: tests, weight: -1}", "greater than or equal to 0"),
        ("{id: b, check: tests, weight: nan}", "weight"),
        ("{id: b, check: tests, requierd: true}", "did you mean 'required'"),
        ("{id: b, file: {path: a, matches: '('}}", "not a regular expression"),
        ("{id: b, file: {path: a, exists: false, contains: x}}", "no content to test"),
        ("{id: b, diagnosis: {max_others: 1}}", "needs the guilty"),
    ],
)
def test_mistakes_name_their_line(tmp_path, criterion, words):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, f"criteria:\n  - {{id: a, check: tests}}\n  - {criterion}\n")
    (problem,) = caught.value.problems
    assert problem.line == 3 and words in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "criteria: []",
        "criteria: [{id: a, check: tests, weight: 0}]",
        "pass_mark: 70\ncriteria: [{id: a, check: tests}]",
    ],
)
def test_rubrics_that_cannot_be_scored(tmp_path, text):
    with pytest.raises(ConfigError):
        load(tmp_path, text)
