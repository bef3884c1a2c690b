import io
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agentcompat.api import scenarios
from agentcompat.cli.main import agenteval
from agentcompat.common.errors import ScenarioError
from agentcompat.forge.client import Forge
from tests.support.github import BASIC, TOKEN
from tests.support.repos import git
from tests.support.scenarios import write_scenario

WORKFLOW = {".github/workflows/ci.yml": "on: push\n"}
NO_ACCESS = {"message": "Resource not accessible by personal access token"}


@pytest.fixture
def scenario(tmp_path):
    return write_scenario(tmp_path, description="The answer is in a.txt.")


def writes(github):
    return [(method, path) for method, path, _ in github.requests if method != "GET"]


def test_seed_creates_marks_and_pushes_what_the_dry_run_printed(cli, github, scenario):
    dry = cli("seed", scenario, "--dry-run")
    assert "tester/example" in dry.out and writes(github) == []
    live = cli("seed", scenario)
    assert (dry.status, live.status) == (0, 0)
    assert dry.out.splitlines()[1:] == live.out.splitlines()[1:]
    assert git(github.folder / "tester/example.git", "rev-parse", "main") in live.out
    created = next(body for method, _, body in github.requests if method == "POST")
    assert created["private"] is True
    assert created["description"].startswith("[agenteval] ") and "a.txt" not in created["description"]
    assert github.repos["tester/example"]["topics"] == ["agenteval-managed"]


def test_the_number_of_requests_does_not_grow(github, scenario, tmp_path):
    scenarios.seed(scenario)
    small = len(github.requests)
    scenarios.seed(write_scenario(tmp_path, *({f"f{n}": "x"} for n in range(200)), name="large"))
    assert len(github.requests) == 2 * small <= 12


def test_an_apps_token_can_seed_an_organisation(github, scenario):
    github.scopes = None
    github.answer("GET", "/user", 403)
    assert scenarios.seed(scenario, org="team").destination.endswith("/team/example")


def test_the_token_is_in_no_argument_file_or_output(cli, github, scenario, monkeypatch):
    run, seen = subprocess.run, []

    def watched(argv, **options):
        if "push" in argv:
            files = Path(options["env"]["GIT_DIR"]).rglob("*")
            seen.extend([*argv, *(path.read_bytes() for path in files if path.is_file())])
        return run(argv, **options)

    monkeypatch.setattr(subprocess, "run", watched)
    github.pre_receive = f"echo {TOKEN} {BASIC}; exit 1"
    github.answer("DELETE", ".*", 403, {"message": f"not with {TOKEN}"})
    everything = cli("seed", scenario).text + str(seen)
    assert "push" in seen and everything.count("[token]") == 3
    assert TOKEN not in everything and BASIC not in everything


def test_an_existing_repository_is_never_touched(cli, github, scenario):
    github.add("tester/example", topics=["agenteval-managed"])
    dry = cli("seed", scenario, "--dry-run")
    assert dry.status == 0 and "already exists" in dry.out
    live = cli("seed", scenario)
    assert live.status == 2 and "reset tester/example" in live.err
    assert writes(github) == []


def test_one_that_appears_meanwhile_is_not_deleted(cli, github, scenario):
    github.answer(
        "POST", "/user/repos", 422, {"errors": [{"message": "name already exists"}]}, after_acting=True
    )
    assert "never overwritten" in cli("seed", scenario).err
    assert "tester/example" in github.repos


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (("PUT", ".*/topics", 403, NO_ACCESS), "Administration: write"),
        (("PUT", ".*/topics", 200), "did not keep the topic"),
        (("POST", ".*/hooks", 403, NO_ACCESS), "Webhooks: write"),
        (("POST", "/user/repos", 403, NO_ACCESS), "Repository creation"),
        (("POST", "/user/repos", 403, {}, {"X-GitHub-SSO": "required"}), "single sign-on"),
        (("POST", "/user/repos", 403, {"message": "secondary rate limit"}), "again in 60 seconds"),
        (("POST", "/user/repos", 429, {}, {"Retry-After": "120"}), "again in 120 seconds"),
        (
            ("GET", "/user", 403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9" * 12}),
            "rate limit",
        ),
        (("GET", "/user", 401), "expired or revoked"),
        (("GET", "/user", 200, ["a web page"]), "GITHUB_API_URL"),
    ],
)
def test_a_refusal_names_its_cure_and_leaves_nothing(cli, github, scenario, monkeypatch, fault, words):
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", "secret")
    github.answer(*fault)
    result = cli("seed", scenario, "--webhook", "https://ci.example/webhook", program=agenteval)
    assert (result.status, github.repos) == (1, {})
    assert words in result.err


def test_a_creation_whose_answer_was_lost_is_undone(cli, github, scenario):
    github.answer("POST", "/user/repos", 502, after_acting=True)
    assert (cli("seed", scenario).status, github.repos) == (2, {})


def test_an_interrupted_seed_is_undone(github, scenario, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Forge, "set_topics", interrupt)
    with pytest.raises(KeyboardInterrupt):
        scenarios.seed(scenario)
    assert writes(github)[0] == ("POST", "/user/repos") and github.repos == {}


def test_a_head_that_is_not_ours_is_undone(cli, github, scenario, monkeypatch):
    add = github.add

    def with_meddling_hook(repo, description):
        created = add(repo, description)
        hook = github.folder / f"{repo}.git/hooks/post-receive"
        hook.write_text("#!/bin/sh\ngit update-ref refs/heads/main main~\n")
        hook.chmod(0o755)
        return created

    monkeypatch.setattr(github, "add", with_meddling_hook)
    assert "after the push, main is at" in cli("seed", scenario).err
    assert github.repos == {}


def test_what_cannot_be_undone_is_named(cli, github, scenario):
    github.pre_receive = "exit 1"
    github.answer("DELETE", ".*", 403)
    error = cli("seed", scenario).err
    assert (
        "Contents: write" in error and "`delete_repo`" in error and "tester/example is left behind" in error
    )


def test_scopes_are_checked_before_anything_is_made(cli, github, scenario, tmp_path):
    assert "`workflow` scope" in cli("seed", write_scenario(tmp_path, WORKFLOW, name="flows")).err
    github.scopes = "public_repo"
    assert "`repo` scope" in cli("seed", scenario).err
    assert writes(github) == []
    github.scopes = "repo"
    result = cli("seed", scenario)
    assert result.status == 0 and "`delete_repo`" in result.out and "workflow" not in result.text


def test_a_fine_grained_token_learns_of_workflows_from_the_push(cli, github, tmp_path):
    github.scopes, github.pre_receive = None, "echo refusing to create or update workflow; exit 1"
    assert "Workflows: write" in cli("seed", write_scenario(tmp_path, WORKFLOW)).err
    assert github.repos == {}


def test_short_limits_and_hiccups_are_waited_out(github, scenario, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    github.answer("POST", "/user/repos", 403, {}, {"Retry-After": "3"}, times=1)
    github.answer("PUT", ".*", 503, times=1)
    scenarios.seed(scenario)
    assert waits == [3, 0.5] and "tester/example" in github.repos


@pytest.mark.parametrize(
    ("url", "secret", "words"),
    [
        ("https://ci.example/webhook", "", "AGENTCOMPAT_WEBHOOK_SECRET"),
        ("ci.example", "s", "not a web address"),
    ],
)
def test_a_webhook_is_checked_first(cli, github, scenario, monkeypatch, url, secret, words):
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", secret)
    assert words in cli("seed", scenario, "--webhook", url).err
    assert github.requests == []
    assert words in cli("seed", scenario, "--webhook", url, "--dry-run").out


@pytest.mark.parametrize(
    ("variable", "value"), [("GITHUB_TOKEN", "s3cret\nx"), ("GITHUB_API_URL", "http://u:s3cret@127.0.0.1")]
)
def test_malformed_settings_are_not_echoed(cli, github, scenario, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    error = cli("seed", scenario).err
    assert variable in error and "s3cret" not in error


def test_an_unreachable_forge_stops_a_seed_but_no_dry_run(cli, github, scenario):
    github.shutdown()
    github.server_close()
    assert "no answer" in cli("seed", scenario).err
    assert cli("seed", scenario, "--dry-run").status == 0


@pytest.mark.parametrize("arguments", [["team/example"], ["example", "--org", "team"]])
def test_reset_deletes_a_seeded_repository_and_then_is_done(cli, github, arguments):
    github.add("team/example", topics=["agenteval-managed"])
    assert (cli("reset", *arguments, "--yes").status, github.repos) == (0, {})
    again = cli("reset", *arguments, "--yes")
    assert again.status == 0 and "nothing to delete" in again.out


@pytest.mark.parametrize("name", ["example", "moved", "a/b/c", "../example", "example?x", "/example"])
def test_reset_refuses_all_else(cli, github, name):
    github.add("tester/example", "[agenteval] Looks seeded.", topics=["agenteval"])
    github.add("tester/kept", topics=["agenteval-managed"])
    github.answer(
        "GET", "/repos/tester/moved", 301, {}, {"Location": f"{github.url}/api/v3/repos/tester/kept"}
    )
    assert cli("reset", name, "--yes").status == 2
    assert writes(github) == []


def test_a_redirected_delete_is_not_followed(cli, github):
    for name in ("example", "kept"):
        github.add(f"tester/{name}", topics=["agenteval-managed"])
    github.answer("DELETE", ".*/example", 307, {}, {"Location": f"{github.url}/api/v3/repos/tester/kept"})
    assert cli("reset", "example", "--yes").status == 2
    assert len(github.repos) == 2


@pytest.mark.parametrize("status", [403, 404])
def test_a_refused_delete_is_not_called_done(cli, github, status):
    github.add("tester/example", topics=["agenteval-managed"])
    github.answer("DELETE", ".*", status)
    assert "`delete_repo`" in cli("reset", "example", "--yes").err


def test_a_token_that_cannot_see_private_repositories_proves_nothing(cli, github):
    github.scopes = "public_repo"
    assert "`repo` scope" in cli("reset", "example", "--yes").err


@pytest.mark.parametrize(
    ("terminal", "typed", "deleted"),
    [(True, "y\n", True), (True, "\n", False), (True, "", False), (False, "y\n", False)],
)
def test_reset_asks_on_a_terminal_and_refuses_without_one(cli, github, monkeypatch, terminal, typed, deleted):
    github.add("tester/example", topics=["agenteval-managed"])
    keyboard = io.StringIO(typed)
    keyboard.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stdin", keyboard)
    assert (cli("reset", "example").status == 0, github.repos == {}) == (deleted, deleted)


@pytest.mark.parametrize("meanwhile", [{"id": 999}, {"topics": []}])
def test_reset_looks_again_after_asking(github, meanwhile):
    repo = github.add("tester/example", topics=["agenteval-managed"])
    with pytest.raises(ScenarioError):
        scenarios.reset("example", confirm=lambda _: repo.update(meanwhile) or True)
    assert writes(github) == []
