"""Whatever is done to a dependency file, the survey answers without an exception."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.common.files import File
from agentcompat.config.rules import Rules
from agentcompat.judge.dependencies.rules import dependency_checks
from agentcompat.judge.dependencies.survey import survey_dependencies
from tests.judge.dependencies.test_meaning import EDITS, LOCKS
from tests.support.dependencies import NO_DRIFT, MemoryChange

SAMPLES = [(name, text) for name, text, _ in LOCKS]
SAMPLES += [(name, text.replace(old, new)) for (name, text), edits in EDITS.items() for old, new, _ in edits]
RULES = Rules.model_validate(
    {
        "forbidden_dependencies": ["evil"],
        "dependency_drift": {**NO_DRIFT, "lockfiles_must_be_updated_for_dependency_changes": True},
    }
)
PIECES = [*"\n\\\"'[]{}()=:;,@#/<>&*!?\0 é", "-r ", "npm:", "=>", "${", "://", "null", "1", "[]", "{}", ""]
PROJECT = {name: File(text.encode()) for name, text in SAMPLES}


@settings(max_examples=600)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3),
)
def test_a_damaged_file_is_read_or_reported(sample, damage):
    name, text = sample
    for place, length, piece in damage:
        start = place % (len(text) + 1)
        text = text[:start] + piece + text[start + length :]
    damaged = {**PROJECT, name: File(text.encode())}
    for before, after in ((PROJECT, damaged), (damaged, PROJECT)):
        survey = survey_dependencies(MemoryChange(before, after), RULES)
        drift = dependency_checks(survey, RULES)[1]
        assert (drift.status == "fail") == bool(survey.judged or survey.unreadable or survey.stale_lockfiles)


@given(st.permutations(["a==1", "B_c>=1,<2", "d; os_name=='nt'", "d==2", "-i https://x.example", "# note"]))
def test_the_order_of_lines_never_matters(lines):
    before, after = ({"requirements.txt": File("\n".join(text).encode())} for text in (sorted(lines), lines))
    assert survey_dependencies(MemoryChange(before, after), RULES).changes == ()


KEYS = [
    "packages",
    "dependencies",
    "node_modules/a",
    "name",
    "version",
    "overrides",
    "workspaces",
    "_meta",
    "",
]
SHAPES = st.recursive(
    st.sampled_from([None, 1, "a", "npm:", True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(KEYS), SHAPES, max_size=2))
def test_json_of_any_shape_is_read_or_reported(document):
    names = ("package.json", "package-lock.json", "Pipfile.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml")
    after = dict.fromkeys(names, File(json.dumps(document).encode()))
    assert all(problem.line for problem in survey_dependencies(MemoryChange({}, after), RULES).unreadable)
