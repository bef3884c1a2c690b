"""`doctor --live`."""

# ruff: noqa: F811 (fixtures are imported)
import json

import pytest

from agentcompat.authoring.live_check import COMMAND
from tests.support.agents import install_real
from tests.support.default_hosts import default_hosts, private_authority  # noqa: F401
from tests.support.repos import git, make_repo, write
from tests.support.scripted_model import KEY

OBEDIENT = "tail -n 1 | sh"


def live_lines(done):
    return [" ".join(part.split()) for part in done.out.split("\n") if " live" in part[:10]]


def project(folder, line, files=None, **contract):
    agents = {"ours": {"command": ["sh", "-c", line]}, "spare": {"command": ["false"]}}
    contract = {"agents": agents, "candidates": ["ours"], **contract}
    return make_repo(folder / "repo", {"agent-contract.yaml": json.dumps(contract), **(files or {})})


def reporting(**report):
    return f"{OBEDIENT}; echo '{json.dumps(report)}' > $AGENTCOMPAT_REPORT"


TOKENS = {"model": "m", "input_tokens": 900, "output_tokens": 100}


@pytest.mark.parametrize(
    ("line", "contract", "status", "said"),
    [
        (reporting(**TOKENS), {"prices": {"m": {"input": 10, "output": 10}}}, "ok", "1,000 tokens, $0.0100."),
        (reporting(**TOKENS), {}, "note", "add m to `prices`"),
        (OBEDIENT, {}, "note", "reports no tokens"),
        ("echo guessed > agentcompat-proof", {}, "note", "did not run the command"),
        (reporting(error="No", status=401), {}, "fail", "auth: No"),
        (OBEDIENT, {"setup": "false"}, "fail", "setup"),
    ],
)
def test_what_is_said_of_each_ending(cli, tmp_path, line, contract, status, said):
    repo = project(tmp_path, line, **contract)
    done = cli("doctor", "--live", cwd=repo)
    (found,) = live_lines(done)
    assert found.startswith(f"{status} live ours: ")
    assert said in " ".join(done.out.partition("live ours")[2].split())
    assert done.status == (2 if status == "fail" else 0)
    assert git(repo, "status", "--porcelain") == ""


def test_a_repository_that_ignores_new_files_still_shows_the_command(cli, tmp_path):
    repo = project(tmp_path, OBEDIENT, {".gitignore": "agentcompat-*\n"})
    assert "ran a command" in cli("doctor", "--live", cwd=repo).out


def test_nothing_is_started_without_the_option(cli, tmp_path):
    done = cli("doctor", cwd=project(tmp_path, "false"))
    assert (done.status, live_lines(done)) == (0, [])


def test_it_fails_when_there_is_no_agent_to_try(cli, tmp_path, monkeypatch):
    write(tmp_path, {"bin/.keep": ""})
    for name in ("git", "bwrap", "sh", "true"):
        (tmp_path / "bin" / name).symlink_to(f"/usr/bin/{name}")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    done = cli("doctor", "--live", cwd=tmp_path)
    assert (done.status, live_lines(done)) == (2, ["fail live: no agent is ready to be tried"])


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("commands", "script", "status", "said"),
    [
        ([COMMAND], {}, 0, "ran a command"),
        ([], {"says": "I would rather not."}, 2, "did not run the command"),
        ([], {"then": 401, "error": f"Incorrect key {KEY}"}, 2, "auth: "),
    ],
)
def test_real_clis_with_no_contract(
    cli, tmp_path, monkeypatch, default_hosts, commands, script, status, said
):
    install_real(monkeypatch, "codex", "claude")
    with default_hosts(*commands, **script) as hosts:
        done = cli("doctor", "--live", cwd=tmp_path)
    assert done.status == status, done.text
    assert [said in line for line in live_lines(done)] == [True, True], done.text
    assert all(json.dumps(COMMAND)[1:-1] in request.text for request in hosts.requests)
    assert KEY not in done.text
