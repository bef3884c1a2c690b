import hashlib
import json
import sys
import tracemalloc
import venv
from pathlib import Path

import pytest

from agentcompat.common import limits
from agentcompat.common.files import File
from agentcompat.config.settings import Service, Verification
from agentcompat.sandbox.choose import choose_sandbox
from tests.support.agents import steps
from tests.support.repos import commit, git, write
from tests.support.scripted_model import ScriptedModel

SECRET = "sk-private-0123456789"


def test_a_command_gets_the_prompt_and_leaves_a_patch(harness):
    result = harness.run(
        harness.shell("cat > app.txt; echo noise > run.log; echo All done."), prompt="--Größer $(x)"
    )
    assert result.failure is None
    assert harness.changed(result) == {"app.txt": "--Größer $(x)".encode()}
    assert result.ignored_files == ("run.log",)
    assert result.final_message == "All done."
    assert [step["kind"] for step in steps(result)] == ["prompt", "message"]
    assert (result.execution.exit_code, result.usage.input_tokens, result.agent_version) == (0, None, None)
    assert (harness.repo / "app.txt").read_text() == "broken\n"


@pytest.mark.parametrize(
    ("ending", "failure", "said"),
    [
        ("echo 'HTTP 401 Unauthorized' >&2; exit 3", "AGENT_ERROR", "status 3: HTTP 401"),
        ("exit 127", "AGENT_ERROR", "status 127"),
        ("kill -9 $$", "AGENT_ERROR", "status 137"),
        ("sleep 600", "TIMEOUT", "after 2 seconds"),
    ],
)
def test_the_patch_is_kept_however_the_agent_ends(harness, ending, failure, said):
    result = harness.run(
        harness.shell(f"echo half > app.txt; {ending}", timeout=2 if failure == "TIMEOUT" else 60)
    )
    assert (result.failure, result.cause) == (failure, None)
    assert said in result.message
    assert harness.changed(result) == {"app.txt": b"half\n"}


@pytest.mark.parametrize(
    ("excess", "named"),
    [
        (f"truncate -s {limits.PATCH_BYTES + 1} core", "its largest file is core"),
        ("mkdir -p $(printf 'd/%.0s' $(seq 1500))", "nested deeper"),
        ("mkdir out; cd out; seq 9 | xargs touch", "10 files, most of them in out"),
    ],
)
def test_a_patch_over_a_limit_is_the_agents_error_and_the_rest_of_it_is_kept(
    harness, monkeypatch, excess, named
):
    monkeypatch.setattr("agentcompat.git.disk.PATCH_FILES", 5)
    result = harness.run(harness.shell(f"echo fixed > app.txt; {excess}"))
    assert (result.failure, named in result.message) == ("AGENT_ERROR", True)
    assert harness.changed(result)["app.txt"] == b"fixed\n"
    assert harness.changed(harness.run(harness.shell("ls > app.txt"))) == {"app.txt": b"app.txt\n"}


def test_every_setting_reaches_a_command(harness, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setenv("UNWANTED", "leak")
    write(harness.folder, {"data/note": "mounted", "private": "leak"})
    line = (
        f'echo "$0 $MODE $WANTED $UNWANTED $SHARED $AGENTCOMPAT_MODEL $(cat {harness.folder}/data/note)";'
        f' cat {harness.folder}/private; touch {harness.folder}/data/new; {sys.executable} -c "$ASK" 2>&1 | tail -1'
    )
    ask = "import os, urllib.request as r; r.urlopen(os.environ['AGENTCOMPAT_BASE_URL'])"
    with ScriptedModel() as model:
        settings = {"args": ("extra",), "pass_env": ("WANTED", "UNSET"), "mounts": "data", "model": "m"}
        agent = harness.shell(line, env={"MODE": "ci", "ASK": ask}, base_url=model.url, **settings)
        result = harness.run(agent, verification=Verification(env={"SHARED": "both"}))
    first, answer = result.final_message.splitlines()
    assert first == "extra ci yes  both m mounted"
    assert "HTTP Error 404" in answer
    assert not (harness.folder / "data/new").exists()


def test_services_run_beside_the_agent(harness):
    service = Service(command="echo up > /tmp/service; sleep 600", ready="test -s /tmp/service")
    assert harness.run(harness.shell("cat /tmp/service"), services=(service,)).final_message == "up"
    broken = harness.run(harness.shell("true"), services=(Service(command="exit 1", ready="false"),))
    assert (broken.failure, broken.cause) == ("INFRA_ERROR", "setup")


def test_a_command_may_report_its_usage_and_its_providers_errors(harness):
    def reporting(**report):
        return harness.run(harness.shell('echo "$R" > "$AGENTCOMPAT_REPORT"', env={"R": json.dumps(report)}))

    result = reporting(model="m", version="2", input_tokens=10, output_tokens="many", cost_usd=0.5)
    assert (result.failure, result.model, result.agent_version) == (None, "m", "2")
    assert (result.usage.input_tokens, result.usage.output_tokens) == (10, None)
    assert (result.usage.cost_usd, result.usage.cost_source) == (0.5, "agent")
    spent = reporting(error="insufficient_quota", status=429)
    assert (spent.failure, spent.cause, spent.quota_exhausted) == ("INFRA_ERROR", "rate_limit", True)


def test_a_report_that_is_a_link_is_not_followed(harness):
    write(harness.folder, {"private.json": '{"final_message": "leak"}'})
    result = harness.run(harness.shell(f'ln -s {harness.folder}/private.json "$AGENTCOMPAT_REPORT"'))
    assert (result.failure, result.final_message) == (None, None)


def test_a_secret_is_in_nothing_stored_and_the_patch_still_applies(harness, monkeypatch):
    monkeypatch.setenv("OUR_KEY", SECRET)
    line = (
        'echo "key=$OUR_KEY" | tee app.txt; echo $OUR_KEY >&2; printf "\\0$OUR_KEY\\0" > blob.bin;'
        ' echo x > "$OUR_KEY.txt"; echo x > "$OUR_KEY.log"; ln -s "$OUR_KEY" link; exit 1'
    )
    result = harness.run(harness.shell(line, pass_env="OUR_KEY", args=(SECRET,)))
    assert SECRET.encode() not in harness.stored(result)
    assert harness.changed(result) == {
        "app.txt": b"key=[masked]\n",
        "blob.bin": b"\0[masked]\0",
        "[masked].txt": b"x\n",
        "link": b"[masked]",
    }
    assert result.ignored_files == ("[masked].log",)
    assert set(result.masked_files) == set(harness.changed(result))
    git(harness.repo, "apply", "--check", result.patch)


def test_plain_settings_and_committed_fixtures_are_not_masked_in_the_patch(harness, monkeypatch):
    passed = {
        "CI": "true",
        "DEBUG": "1",
        "STAGE": "production",
        "REGION": "ap-southeast-2",
        "A_KEY": "test-key-1",
    }
    for name, value in passed.items():
        monkeypatch.setenv(name, value)
    commit(harness.repo, {"app.txt": "test-key-1\n"})
    result = harness.run(harness.shell("echo $CI $DEBUG $STAGE $REGION >> app.txt", pass_env=tuple(passed)))
    assert harness.changed(result) == {"app.txt": b"test-key-1\ntrue 1 production ap-southeast-2\n"}


@pytest.mark.parametrize("source", ["another file", "the prompt", "a hidden test"])
def test_a_key_that_the_task_spells_out_is_not_masked_in_the_patch(harness, monkeypatch, source):
    monkeypatch.setenv("OUR_KEY", SECRET)
    commit(harness.repo, {"fixtures/keys": SECRET if source == "another file" else ""})
    task = {"the prompt": {"prompt": SECRET}, "a hidden test": {"hidden_tests": {"t": File(SECRET.encode())}}}
    result = harness.run(
        harness.shell("printf $OUR_KEY > new.txt", pass_env="OUR_KEY"), **task.get(source, {})
    )
    assert (harness.changed(result), result.masked_files) == ({"new.txt": SECRET.encode()}, ())


def test_memory_and_the_transcript_stay_small_when_an_agent_floods(harness, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    start = '{"type": "item.completed", "item": {"type": "agent_message", "text": "'
    flood = f"for i in $(seq 200); do printf '%s%0500000d\"}}}}\\n' '{start}' 0; done; head -c 100M /dev/zero; echo"
    agent = harness.stand_in("codex", then=f"""{flood}; echo '{{"type": "turn.completed"}}'""")
    tracemalloc.start()
    try:
        result = harness.run(agent)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.failure is None
    assert result.execution.output_cut
    assert peak < 60 * limits.MIB
    assert result.transcript.stat().st_size < limits.OUTPUT_BYTES + limits.MIB
    assert "size limit" in steps(result)[-1]["text"]


@pytest.mark.parametrize("command", [("tools/agent.sh",), ("sh", "-e", "tools/agent.sh")])
@pytest.mark.parametrize("inside", [True, False], ids=["in the repository", "elsewhere"])
def test_a_program_is_found_beside_the_contract_and_is_no_part_of_the_patch(harness, command, inside):
    harness.folder = harness.repo if inside else harness.folder
    write(harness.folder, {"tools/agent.sh": '#!/bin/sh\nls "${0%/*}" > app.txt\n', "tools/private": ""})
    assert harness.changed(harness.run(harness.agent(command=command))) == {"app.txt": b"agent.sh\n"}


def test_other_arguments_name_the_workspaces_files_and_not_the_users(harness):
    harness.folder = harness.repo
    result = harness.run(harness.agent(command=("sed", "-i", "s/broken/fixed/", "app.txt")))
    assert harness.changed(result) == {"app.txt": b"fixed\n"}


@pytest.mark.parametrize("inside", [True, False], ids=["in the repository", "elsewhere"])
def test_a_program_comes_with_its_virtual_environment(harness, inside):
    harness.folder = harness.repo if inside else harness.folder
    environment = harness.folder / "tools/env"
    venv.create(environment, symlinks=True)
    write(next(environment.glob("lib/*/site-packages")), {"robot.py": "print('from the venv')"})
    write(environment, {"bin/robot": f"#!{environment}/bin/python\nimport robot\n"})
    (harness.folder / "robot").symlink_to(environment / "bin/robot")
    result = harness.run(harness.agent(command=("./robot",)))
    assert (result.final_message, harness.changed(result)) == ("from the venv", {}), result.message


def test_a_committed_link_to_a_program_brings_its_package(harness, tmp_path):
    harness.folder = harness.repo
    package = {"robot/cli": '#!/bin/sh\ncat "${0%/*}/../helper/data"\n', "helper/data": "from the package"}
    write(tmp_path / "elsewhere/node_modules", package)
    (harness.repo / "robot").symlink_to(tmp_path / "elsewhere/node_modules/robot/cli")
    commit(harness.repo, {})
    result = harness.run(harness.agent(command=("./robot",)))
    assert (result.final_message, harness.changed(result)) == ("from the package", {}), result.message


def test_variants_are_seen_and_recorded_but_not_part_of_the_patch(harness):
    commit(harness.repo, {"AGENTS.md": "old\n", "GEMINI.md": "old\n"})
    git(harness.repo, "checkout", "-qb", "terse")
    commit(harness.repo, {"AGENTS.md": "terse\n", "GEMINI.md": None, "app.txt": "later\n"})
    git(harness.repo, "checkout", "-q", "main")
    line = "cat *.md app.txt > seen.txt"
    result = harness.run(
        harness.shell(line, instructions="terse", files={"CLAUDE.md": "own\n"}), instructions="main"
    )
    assert harness.changed(result) == {"seen.txt": b"terse\nown\nbroken\n"}
    assert result.environment.instructions == {
        "AGENTS.md": hashlib.sha256(b"terse\n").hexdigest(),
        "CLAUDE.md": hashlib.sha256(b"own\n").hexdigest(),
    }
    assert harness.changed(harness.run(harness.shell(line), instructions="terse")) == {
        "seen.txt": b"terse\nbroken\n"
    }


def test_without_a_sandbox_the_home_is_still_fresh_and_the_repository_untouched(harness):
    harness.folder, harness.sandbox = harness.repo, choose_sandbox("none")
    write(harness.repo, {"agent.sh": "ls -A ~ > app.txt"})
    write(Path.home(), {"personal": ""})
    assert harness.changed(harness.run(harness.agent(command=("sh", "agent.sh")))) == {"app.txt": b""}
    assert (harness.repo / "app.txt").read_text() == "broken\n"


def test_the_users_home_is_out_of_sight(harness):
    write(Path.home(), {".claude/CLAUDE.md": "personal"})
    result = harness.run(harness.shell(f"cat ~/.claude/CLAUDE.md {Path.home()}/.claude/CLAUDE.md"))
    assert (result.failure, result.final_message) == ("AGENT_ERROR", None)
