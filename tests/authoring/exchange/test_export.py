import json
import os
import subprocess
import tarfile
import tomllib

import pytest

from agentcompat.records.attempt import Step
from tests.support.components import component
from tests.support.exchange import BROKEN_TEST, NEW_TEST, OLD_TESTS
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import FIX, Project, reporting
from tests.support.sandboxes import podman, podman_store  # noqa: F401

FORGING_HOOK = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
STEPS = [
    Step(kind="prompt", text="Fix it."),
    Step(kind="reasoning", text="Look first."),
    Step(kind="message", text="Looking."),
    Step(kind="tool_call", tool="ls", call_id="a", arguments={"path": "."}),
    Step(kind="tool_call", tool="cat", call_id="b", text="too long for JSON"),
    Step(kind="error", text="Retrying."),
    Step(kind="tool_result", call_id="b", text="open"),
    Step(kind="tool_result", call_id="never-called", text="?"),
    Step(kind="message", text="Done."),
]


def unpacked(task, folder):
    folder.mkdir()
    subprocess.run(["tar", "-xf", task / "environment/repository.tar"], cwd=folder, check=True)
    return folder


def reward(task, folder):
    logs = folder.with_name(f"{folder.name}-logs")
    env = os.environ | {"VERIFIER_LOGS": str(logs)}
    subprocess.run([task / "tests/test.sh"], cwd=folder, env=env, capture_output=True, check=False)
    return (logs / "reward.txt").read_text()


@pytest.mark.slow
def test_harbor_rewards_the_solution_and_nothing_less(cli, calc, tmp_path):
    calc.imported(cli, calc.instance(NEW_TEST + BROKEN_TEST))
    with (calc.folder / "tasks/acme__calc-1/task.yaml").open("a") as file:
        file.write(
            "verification: {known_failures: [tests/test_calc.py::test_su]}\nrules: {max_changed_files: 3}\n"
        )
    later = commit(calc.folder, {"later.txt": "The answer"})
    done = cli("export", "harbor", "--out", tmp_path / "harbor")
    assert done.status == 0, done.text
    assert "will not enforce changed_files" in done.out
    task = tmp_path / "harbor/acme__calc-1"

    solved = unpacked(task, tmp_path / "solved")
    assert git(solved, "status", "--porcelain") == ""
    assert later not in git(solved, "cat-file", "--batch-all-objects", "--batch-check")
    assert (solved / "tests/test_calc.py").read_text() == OLD_TESTS
    subprocess.run([task / "solution/solve.sh"], cwd=solved, check=True)
    assert reward(task, solved) == "1\n"

    cheated = unpacked(task, tmp_path / "cheated")
    write(cheated, {"tests/test_calc.py": "def test_nothing(): pass\n", "conftest.py": FORGING_HOOK})
    assert reward(task, cheated) == "0\n"
    assert "1 kept" in cli("export", "harbor", "--out", tmp_path / "harbor").out


def shell_tasks(folder, **contract):
    """`fix` is sound, `vacuous` passes untouched, and `hopeless` fails with its solution."""
    repo = make_repo(folder, {"answer.txt": "open\n", "old file.txt": "old\n"})
    write(repo, {"answer.txt": "fixed\n", "old file.txt": None})
    patch = git(repo, "diff") + "\n"
    git(repo, "checkout", ".")
    files = {
        "tasks/fix.patch": patch,
        "agent-contract.yaml": json.dumps({"tasks": "tasks/*.yaml", **contract}),
    }
    tests = {
        "fix": "grep -q fixed answer.txt && test ! -e 'old file.txt'",
        "vacuous": "true",
        "hopeless": "false",
    }
    for name, test in tests.items():
        task = {
            "name": name,
            "prompt": "Mend «it».",
            "solution": "fix.patch",
            "acceptance": {"command": test},
        }
        files[f"tasks/{name}.yaml"] = json.dumps(task)
    commit(repo, files)
    return repo


def test_a_task_whose_reward_would_be_wrong_is_not_exported(cli, tmp_path):
    services = [{"command": "touch /tmp/up; sleep 60", "ready": "test -e /tmp/up"}]
    repo = shell_tasks(tmp_path / "repo", services=services, verification={"test_command": "test -e /tmp/up"})
    done = cli("export", "harbor", "--out", tmp_path / "harbor", cwd=repo)
    assert done.status == 1
    assert "hopeless: test.sh does not reward the solution" in done.out
    assert "vacuous: test.sh rewards doing nothing" in done.out
    assert [path.name for path in (tmp_path / "harbor").iterdir()] == ["fix"]
    with tarfile.open(tmp_path / "harbor/fix/environment/repository.tar") as archive:
        assert "tasks/fix.patch" not in archive.getnames()


def exported_trajectory(cli, tmp_path):
    agent = f"{reporting(model='m', input_tokens=7, output_tokens=2)}; {FIX}; echo Done."
    project = Project(tmp_path).contract({"good": agent})
    assert cli("run", cwd=project.folder).status == 0
    transcript = project.store.open().trials[0].transcript
    transcript.write_text("".join(f"{step.model_dump_json()}\n" for step in STEPS))
    assert cli("export", "atif", "--out", tmp_path / "atif").status == 0
    return tmp_path / "atif/trials/fix/good/1/trajectory.json"


def test_atif_puts_each_result_with_its_call(cli, tmp_path):
    trajectory = json.loads(exported_trajectory(cli, tmp_path).read_text())
    steps = trajectory["steps"]
    assert [step["source"] for step in steps] == ["user", "agent", "system", "agent", "agent"]
    assert (steps[1]["reasoning_content"], steps[1]["message"]) == ("Look first.", "Looking.")
    assert [call["arguments"] for call in steps[1]["tool_calls"]] == [
        {"path": "."},
        {"input": "too long for JSON"},
    ]
    assert steps[1]["observation"] == {"results": [{"source_call_id": "b", "content": "open"}]}
    assert steps[3]["observation"] == {"results": [{"content": "?"}]}
    assert trajectory["final_metrics"] == {
        "total_prompt_tokens": 7,
        "total_completion_tokens": 2,
        "total_steps": 5,
    }
    assert "has good" in cli("export", "atif", "--agent", "other", "--out", tmp_path).err
    assert "--task has no meaning" in cli("export", "atif", "--task", "fix", "--out", tmp_path).err


def harbor(*arguments):
    env = os.environ | {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    argv = [component(f"harbor/bin/{arguments[0]}"), *arguments[1:]]
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)


@pytest.mark.heavy
def test_harbors_own_validators_accept_what_is_exported(cli, calc, tmp_path):
    calc.imported(cli, calc.instance(instance_id="Acme calc (é) #1"))
    with (calc.folder / "agent-contract.yaml").open("a") as contract:
        contract.write("setup: [python3 -m venv .venv, .venv/bin/pip install -q -e . pytest]\n")
    assert cli("export", "harbor", "--no-verify", "--out", tmp_path / "harbor").status == 0
    [task] = (tmp_path / "harbor").iterdir()
    linted = harbor("harbor", "lint", task)
    assert linted.returncode == 0, linted.stdout + linted.stderr
    (task / "instruction.md").unlink()
    assert harbor("harbor", "lint", task).returncode != 0

    checked = harbor("python", "-m", "harbor.utils.trajectory_validator", exported_trajectory(cli, tmp_path))
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.heavy
def test_the_dockerfile_builds_an_image_in_which_the_rewards_hold(cli, tmp_path, podman):  # noqa: F811
    verification = {"test_command": 'test "$(cat made)" = "$WORD"', "env": {"WORD": "it's $x"}}
    repo = shell_tasks(tmp_path / "repo", image=podman, setup='echo "$WORD" >made', verification=verification)
    assert cli("export", "harbor", "--task", "fix", "--no-verify", "--out", tmp_path, cwd=repo).status == 0
    task, offline = (
        tmp_path / "fix",
        ["--network=none", "--pull=never", "--ulimit=nofile=1024", "--ulimit=nproc=1024"],
    )
    for image in ("environment", "tests"):
        subprocess.run(["podman", "build", "-q", *offline, "-t", image, task / image], check=True)
    settings = tomllib.loads((task / "task.toml").read_text())
    [collect], [artifact] = settings["verifier"]["collect"], settings["artifacts"]
    (tmp_path / "carried").mkdir()
    run = [
        "podman",
        "run",
        "--rm",
        *offline,
        f"--volume={tmp_path / 'carried'}:{artifact.rpartition('/')[0]}",
    ]
    env = [f"--env={name}={value}" for name, value in settings["verifier"]["env"].items()]
    for work, expected in (("true", b"0\n"), ("/solution/solve.sh", b"1\n")):
        as_agent = [f"--volume={task / 'solution'}:/solution:ro", "environment", "sh", "-c"]
        subprocess.run([*run, *as_agent, f"{work} && {collect['command']}"], check=True)
        verify = [*run, *env, "tests", "sh", "-c", "/tests/test.sh; cat /logs/verifier/reward.txt"]
        assert subprocess.run(verify, capture_output=True, check=True).stdout == expected
