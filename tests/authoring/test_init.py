import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.authoring.first_contract import Draft, contract_text
from agentcompat.config.load import load_contract
from agentcompat.config.yaml_reader import parse_yaml
from agentcompat.ecosystems.project import Project
from agentcompat.stats.power import can_conclude, smallest_detectable_drop
from tests.support.repos import make_repo, write
from tests.support.toolchains import toolchains  # noqa: F401

PYTHON = {"pyproject.toml": '[project]\nname = "shop"\n', "tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = """\
import unittest, shop
class Shop(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.PRICE, 1)
"""


@pytest.fixture
def agents(tmp_path, monkeypatch):
    write(tmp_path / "bin", dict.fromkeys(("claude", "codex", "gemini"), "#!/bin/sh\necho 1.0\n"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def initialised(cli, repo, *options, verify=False):
    done = cli("init", *options, *([] if verify else ["--no-verify"]), cwd=repo)
    assert done.status == 0, done.text
    return load_contract(repo / "agent-contract.yaml").settings


def assert_works_as_it_stands(cli, repo, breakage):
    initialised(cli, repo, verify=True)
    assert "\n# Proven: 1 test passes" in Path("agent-contract.yaml").read_text()
    for command in ("doctor", "check"):
        done = cli(command)
        assert done.status == 0, done.text
    assert "checked by a canary" in done.out
    write(repo, breakage)
    assert cli("check").status == 1


@pytest.mark.heavy
@pytest.mark.downloads
def test_a_python_contract_works_as_it_stands(cli, tmp_path):
    files = {"api/requirements.txt": "", "api/shop.py": "PRICE = 1\n", "api/tests/test_shop.py": UNITTEST}
    assert_works_as_it_stands(cli, make_repo(tmp_path / "repo", files), {"api/shop.py": "PRICE = 2\n"})


@pytest.mark.heavy
def test_a_javascript_contract_works_as_it_stands(cli, tmp_path, toolchains):  # noqa: F811
    files = {
        "web app/package.json": json.dumps({"scripts": {"test": "eslint . && node --test --watch"}}),
        "web app/shop.js": "exports.price = 1",
        "web app/a.test.js": "require('node:test')('price', () => require('assert')(require('./shop').price))",
    }
    assert_works_as_it_stands(
        cli, make_repo(tmp_path / "repo", files), {"web app/shop.js": "exports.price = 0"}
    )


def test_a_contract_that_cannot_be_proven_is_written_with_the_real_error(cli, tmp_path):
    repo = make_repo(tmp_path, {"Makefile": "test:\n\t@echo no database >&2; exit 1\n"})
    initialised(cli, repo)
    assert "roven" not in Path("agent-contract.yaml").read_text()
    Path("agent-contract.yaml").unlink()
    done = cli("init")
    assert "Trying `make test`" in done.err
    for said in (done.out, Path("agent-contract.yaml").read_text()):
        assert "Unproven" in said
        assert "no database" in said


def test_nothing_is_overwritten(cli, tmp_path):
    repo = make_repo(tmp_path, PYTHON | {"agent-contract.yaml": "# mine\n"})
    (repo / "link.yaml").symlink_to("nowhere")
    for options in ([], ["--contract", "link.yaml"]):
        done = cli("init", *options, cwd=repo)
        assert (done.status, "already exists" in done.err) == (2, True)
    assert (repo / "agent-contract.yaml").read_text() == "# mine\n"
    assert not (repo / "nowhere").exists()


def test_with_a_baseline_the_gate_can_conclude_from_any_number_of_tasks(cli, tmp_path, agents, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    monkeypatch.setenv("GEMINI_API_KEY", "made-up-key")
    written = initialised(cli, make_repo(tmp_path / "repo", PYTHON))
    assert (written.baseline.agent, written.candidates, written.gate) == ("claude", ("gemini",), "regression")
    assert can_conclude(1, written.trials)
    assert smallest_detectable_drop(20, written.trials) <= 0.3
    assert "no credential yet: codex" in Path("agent-contract.yaml").read_text()


def test_trials_are_sized_for_the_tasks_that_are_there(cli, tmp_path):
    tasks = {f"tasks/{name}/task.yaml": f"name: {name}\nprompt: Do it.\n" for name in "ab"}
    written = initialised(
        cli, make_repo(tmp_path, PYTHON | tasks), "--baseline", "codex", "--candidate", "kiro"
    )
    assert (
        smallest_detectable_drop(2, written.trials) <= 0.3 < smallest_detectable_drop(2, written.trials - 1)
    )
    assert cli("run", "--dry-run").status == 0


def test_one_agent_needs_no_gate_and_a_tasks_folder_of_the_projects_is_left_alone(cli, tmp_path):
    written = initialised(cli, make_repo(tmp_path, PYTHON | {"tasks/deploy.py": ""}), "--candidate", "codex")
    assert (written.baseline, written.gate, written.trials) == (None, "all", 1)
    assert written.tasks == ("agent-tasks/*/task.yaml",)


def test_on_macos_there_is_an_image_and_an_install(cli, tmp_path, monkeypatch):
    repo = make_repo(
        tmp_path, PYTHON | {"pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.13"\n'}
    )
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    written = initialised(cli, repo)
    assert written.image.endswith("/python:3.13")
    assert written.install[0].language == "python"


def test_a_contract_may_lie_outside_the_repository_or_in_one_project_of_it(cli, tmp_path):
    go = {"go.mod": "module shop\n", "a_test.go": ""}
    repo = make_repo(tmp_path / "repo", {f"{folder}/{name}": go[name] for folder in "ab" for name in go})
    assert initialised(cli, repo / "b").verification.test_command == ("cd b && go test ./...",)
    written = initialised(cli, tmp_path, "--repo", "repo")
    assert (written.repo, len(written.verification.test_command)) == ("repo", 2)


def test_mirrors_reach_setup_and_credentials_are_not_written(cli, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "NPM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NPM_TOKEN", "hunter2")
    saved = {
        ".npmrc": "registry=https://npm.example/\r\n//npm.example/:_authToken=hunter2\r\n",
        ".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@pip.example/simple\n",
    }
    write(Path.home(), saved)
    written = initialised(
        cli, make_repo(tmp_path, PYTHON | {"package.json": '{"scripts": {"test": "jest"}}'})
    )
    assert {"PIP_INDEX_URL", "NPM_CONFIG_REGISTRY", "NPM_TOKEN"} <= set(written.setup_pass_env)
    assert written.verification.env["NPM_CONFIG_REGISTRY"] == "https://npm.example/"
    text = Path("agent-contract.yaml").read_text()
    assert "hunter2" not in text
    assert "export that index as PIP_INDEX_URL" in text


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"package.json": "{\n,"}, [], "package.json:2: invalid JSON"),
        ({}, ["--candidate", "nobody"], "unknown agent"),
        ({}, ["--baseline", "codex"], "name one with --candidate"),
        ({}, ["--baseline", "codex", "--candidate", "codex"], "cannot be both"),
    ],
)
def test_a_mistake_leaves_no_file(cli, tmp_path, files, options, said):
    done = cli("init", *options, cwd=make_repo(tmp_path, files))
    assert (done.status, said in done.err) == (2, True)
    assert not (tmp_path / "agent-contract.yaml").exists()


def test_a_repository_with_no_tests_gets_a_valid_contract_that_says_so(cli, tmp_path):
    assert not initialised(cli, make_repo(tmp_path, {"README": ""})).verification.test_command
    assert "No tests were found" in Path("agent-contract.yaml").read_text()


@settings(max_examples=60)
@given(
    st.text(min_size=1, max_size=12) | st.sampled_from(["null", "~", "a: b #c", "[x], y", "a\nversion: 2"])
)
def test_text_from_the_repository_stays_text(text):
    project = Project(folder="", summary="", tests=(text,), setup=(text, "x"), image="", notes=(text,))
    agents = {"baseline": None, "candidates": (), "without_login": ()}
    draft = Draft(
        name=text, repo=text, projects=[project], in_container=False, tasks_folder="t", tasks=0, **agents
    )
    data = parse_yaml(contract_text(draft).encode(), "").data
    assert (
        data["project"]["name"]
        == data["repo"]
        == data["verification"]["test_command"]
        == data["setup"][0]
        == text
    )
    assert data["version"] == "1"
