import json
import os
import sys

import pytest

from tests.support.repos import make_repo, write

TESTS = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n    def test_b(self): assert 0\n"
UNITTEST = "python -m unittest"


def doctor(cli, folder, *options, files=None, **contract):
    make_repo(folder, {"agent-contract.yaml": json.dumps(contract), "test_it.py": TESTS, **(files or {})})
    return cli("doctor", *options, cwd=folder)


def line(done, start):
    [found] = [line for line in done.out.splitlines() if line.startswith(start)]
    return found


def test_with_no_contract_the_machine_is_tried(cli, tmp_path):
    done = cli("doctor", cwd=tmp_path)
    assert done.status == 0
    assert "bubblewrap works" in line(done, "ok    sandbox")
    assert "agentcompat init" in line(done, "note  contract")


def test_an_agent_is_only_asked_for_its_version_and_gets_no_key(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_API_KEY", "made-up-key")
    agents = {"codex": {"program": "codex"}, "own": {"command": ["touch", str(tmp_path / "started")]}}
    files = {"codex": '#!/bin/sh\necho "asked $* with ${CODEX_API_KEY:-no key}"\n'}
    verification = {"test_command": UNITTEST, "known_failures": ["test_b"]}
    done = doctor(
        cli, tmp_path, files=files, agents=agents, candidates=list(agents), verification=verification
    )
    assert done.status == 0
    assert "asked --version with no key" in line(done, "ok    agent codex")
    assert "passes 1 test" in line(done, "ok    tests")
    assert not (tmp_path / "started").exists()


def test_each_failure_has_its_cure_and_hides_no_other(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:hunter2@pip.example")
    monkeypatch.setenv("GEMINI_API_KEY", "made-up-key")
    files = {"claude": "#!/bin/sh\n", "gemini": "#!/bin/sh\nexec /nowhere/gemini\n"}
    agents = {name: {"program": name} for name in files}
    contract = {"agents": agents, "candidates": ["codex", *agents], "tasks": "missing.yaml"}
    done = doctor(cli, tmp_path, files=files, setup="echo pip is unhappy; exit 3", **contract)
    assert done.status == 2
    assert "no task file matches" in line(done, "fail  contract")
    assert "npm install -g" in line(done, "fail  agent codex")
    assert "Keychain" in line(done, "fail  agent claude")
    assert "`mounts`" in line(done, "fail  agent gemini")
    assert "status 3" in line(done, "fail  setup")
    assert "You have set PIP_INDEX_URL; add it to `setup_pass_env`" in done.out
    assert "hunter2" not in done.text


@pytest.mark.parametrize(
    ("verification", "status", "start", "said"),
    [
        ({"test_command": UNITTEST}, 0, "note  tests", "already fail: test_it.T.test_b"),
        ({"test_command": f"{UNITTEST} -k test_b"}, 2, "fail  tests", "passes 0 tests"),
        ({"test_command": "no-such-runner"}, 2, "fail  tests", "cannot start"),
        ({"test_command": "sleep 60", "timeout": 0.2}, 2, "fail  tests", "raise verification.timeout"),
        ({"test_command": "true"}, 0, "note  tests", "only its exit status"),
        ({"build_command": "false"}, 2, "fail  build", "exited with status 1"),
    ],
)
def test_what_the_commands_do_at_the_start_commit_is_told(cli, tmp_path, verification, status, start, said):
    done = doctor(cli, tmp_path, verification=verification)
    assert done.status == status
    assert said in line(done, start)


def test_tests_that_a_task_is_to_mend_may_fail_but_a_hopeless_gate_may_not(cli, tmp_path):
    agents = {name: {"command": ["true"]} for name in "ab"}
    matrix = {"agents": agents, "baseline": "a", "candidates": "b", "gate": "regression", "tasks": "t.yaml"}
    files = {"t.yaml": "name: t\nprompt: Mend it.\n"}
    done = doctor(cli, tmp_path, files=files, verification={"test_command": "false"}, **matrix)
    assert "exited with status 1" in line(done, "note  tests")
    assert "set `trials` to at least" in line(done, "fail  tasks")


def test_a_bare_machine_is_told_what_to_install(cli, tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "agent-contract.yaml": "candidates: codex\n",
            "file": "",
            "bin/git": "#!/bin/sh\necho git version 2.9.1\n",
        },
    )
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(tmp_path / "file/cache"))
    done = cli("doctor", cwd=tmp_path)
    assert "too old" in line(done, "fail  git")
    assert "AGENTCOMPAT_CACHE_DIR" in line(done, "fail  cache")
    assert "bubblewrap" in line(done, "fail  sandbox")
    assert (done.status, done.out.splitlines()[-1]) == (2, "4 problems to fix.")


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini", "kiro-cli"])
def test_on_macos_it_says_how_to_get_a_login_out_of_the_keychain(cli, tmp_path, monkeypatch, name):
    write(tmp_path, {f"bin/{name}": "#!/bin/sh\n"})
    (tmp_path / "bin/git").symlink_to("/usr/bin/git")
    monkeypatch.setenv("PATH", os.fspath(tmp_path / "bin"))
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "Keychain" in line(cli("doctor", cwd=tmp_path), "note  agent ")
