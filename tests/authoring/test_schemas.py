import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from agentcompat.authoring.schemas import MODELS
from agentcompat.config.document import read_document
from agentcompat.config.load_task import kind_of
from tests.support.components import CHECKOUT

SHORT_FORMS = """\
version: "1"
project: {name: 2048}
baseline: codex
candidates: gemini
agents: {own: {command: [sleep, 1], env: {DEBUG: true, LEVEL: 1.10}, timeout: "90", pass_env: KEY}}
setup: true
image:
limits: {memory: 4GiB}
show_rules: "yes"
verification: {test_command: [true, make], timeout: 0.5}
rules:
  changed_files:
  forbidden_paths: src/
"""


class EditorsLoader(yaml.CSafeLoader):
    """JSON has no dates."""


EditorsLoader.add_constructor("tag:yaml.org,2002:timestamp", yaml.CSafeLoader.construct_scalar)


def complaints(path):
    schema = json.loads((CHECKOUT / f"schemas/{kind_of(read_document(path))}.schema.json").read_text())
    data = yaml.load(path.read_text(), EditorsLoader)
    return [error.message for error in Draft202012Validator(schema).iter_errors(data)]


@pytest.mark.parametrize("kind", MODELS)
def test_the_published_schemas_are_current(cli, kind):
    published = (CHECKOUT / f"schemas/{kind}.schema.json").read_text()
    assert cli("schema", kind).out == published, (
        f"run: agentcompat schema {kind} > schemas/{kind}.schema.json"
    )
    Draft202012Validator.check_schema(json.loads(published))


def test_they_accept_every_shipped_file():
    files = [*CHECKOUT.glob("scenarios/**/*.yaml"), *CHECKOUT.glob("src/agentcompat/demo/*.yaml")]
    assert len(files) > 20
    assert {file.name: found for file in files if (found := complaints(file))} == {}


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        (SHORT_FORMS, True),
        ("name: 1\nprompt: Do it.\ncommit: 1234567\nacceptance: {command: true}\nmetadata: {a: [1]}", True),
        ("pass_mark: 70%\ncriteria: [{id: 1, check: tests, weight: 2}]", True),
        ("rules: {forbiden_paths: src}", False),
        ("trials: 0", False),
        ("trials: many", False),
        ("show_rules: maybe", False),
        ("gate: strict", False),
        ("rules: strict", False),
        ("setup: {run: make}", False),
        ("prompt: Do it.", False),
    ],
)
def test_they_agree_with_validate(cli, tmp_path, text, valid):
    (tmp_path / "file.yaml").write_text(text)
    assert (cli("validate", tmp_path / "file.yaml").status == 0) is valid
    assert (complaints(tmp_path / "file.yaml") == []) is valid
