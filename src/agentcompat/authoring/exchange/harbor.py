"""Write a task as a Harbor task folder, once its own scripts reward the solution and nothing less."""

import io
import json
import os
import re
import shlex
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import rtoml

from agentcompat.agents.instructions import variant_files
from agentcompat.authoring.exchange.confirmation import RefusedError
from agentcompat.authoring.exchange.harbor_scripts import WORKDIR, add_files, solution_files, verifier_files
from agentcompat.authoring.exchange.instances import Converted
from agentcompat.authoring.task_folder import write_folder
from agentcompat.common.errors import ConfigError, InfraError, PatchError
from agentcompat.common.files import File, Files
from agentcompat.common.logs import last_lines, tail
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.agent import Agent, AgentSettings
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems.discovery import find_projects
from agentcompat.ecosystems.install_plan import activation
from agentcompat.ecosystems.project import PLAIN_IMAGE
from agentcompat.git.change import change_from_patch
from agentcompat.git.lfs import with_contents
from agentcompat.git.start import Start
from agentcompat.git.task_start import start_of
from agentcompat.judge.dependencies.survey import survey_dependencies
from agentcompat.judge.judge import Judge
from agentcompat.judge.protection import Protection
from agentcompat.runs.store import folder_name
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.checkout import check_out
from agentcompat.workspace.history_filter import answers_of, make_history_filter
from agentcompat.workspace.install_plans import as_shell_lines, plans_for
from agentcompat.workspace.prepared import PreparedTree
from agentcompat.workspace.shell import SETUP_SECONDS

_AGENT_WORK = "/tmp/agent-work.tar"


@dataclass(frozen=True, kw_only=True)
class Exporter:
    project: str
    out: Path
    sandbox: Sandbox
    verify: bool

    def convert(self, task: Task) -> Converted:
        folder = self.out / folder_name(task.name)
        if os.path.lexists(folder):
            return Converted(task.name, "kept", "its folder is there already")
        try:
            start = start_of(task)
            scripts, notes = self._scripts(Judge(task, start, self.sandbox))
            notes += _left_behind(task)
            files = scripts | _environment(task, start) | _description(task, start, self.project)
        except RefusedError as refusal:
            return Converted(task.name, "refused", str(refusal))
        except (ConfigError, InfraError, PatchError) as error:
            return Converted(task.name, "error", str(error))
        write_folder(folder, files)
        return Converted(task.name, "written", "; ".join(notes))

    def _scripts(self, judge: Judge) -> tuple[dict[str, File], list[str]]:
        task, rules = judge.task, judge.task.rules
        builds = () if rules.build_must_pass is False else task.verification.build_command
        suite = () if rules.tests_must_pass is False else task.verification.test_command
        if not suite and not task.acceptance_commands:
            raise ConfigError("it has no test command, and only tests can give Harbor a reward")
        if task.inline_tests:
            raise RefusedError(
                f"test.sh cannot put hidden tests inside {task.inline_tests[0]}, as the judge does"
            )
        solution = change_from_patch(judge.start, task.solution or b"")
        installs = task.sets_up and survey_dependencies(solution, rules).affects_setup
        plans = plans_for(task, judge.start, {}, on_host=False, tree=solution.after) if installs else ()
        setup = (*as_shell_lines(plans), *task.setup) if installs else ()
        solving = (
            solution_files(with_contents(judge.start.tree, solution.files()), setup) if solution.paths else {}
        )
        tests = with_contents(
            judge.start.tree, {**_protected(judge, observed=self.verify), **task.hidden_tests}
        )

        def scripts(*commands: str) -> dict[str, File]:
            return solving | verifier_files(task, tests, list(dict.fromkeys(commands)))

        files, notes = scripts(*builds, *suite, *task.acceptance_commands), []
        if not self.verify:
            return files, ["not run"]
        if not solving:
            notes.append("it has no solution to try")
        elif complaint := _unrewarded(judge.tree, files, solve=True, installs=installs):
            # An exit status cannot set known failures aside, as counting tests does.
            files = scripts(*builds, *task.acceptance_commands)
            may_narrow = task.acceptance_commands and task.verification.known_failures
            if not may_narrow or _unrewarded(judge.tree, files, solve=True, installs=installs):
                raise RefusedError(f"test.sh does not reward the solution; `audit` may say why\n{complaint}")
            notes.append("only its hidden tests run, since the suite has known failures")
        if not _unrewarded(judge.tree, files, solve=False):
            raise RefusedError(
                "test.sh rewards doing nothing; give the task hidden tests that fail at the start"
            )
        return files, notes


def _protected(judge: Judge, *, observed: bool) -> Files:
    """The start commit's files whose changes the judge would leave out."""
    task, tree = judge.task, judge.start.tree
    protection = judge.examiner.protection if observed else Protection(task, tree, {})
    return tree.files(path for path in protection.paths() if not matches(path, task.editable_tests))


def _unrewarded(tree: PreparedTree, files: dict[str, File], *, solve: bool, installs: bool = False) -> str:
    """Run the scripts. Returns "" for a reward of 1, and otherwise the end of their output."""
    with tree.lease() as workspace, temporary_folder() as logs:
        folder, stdout, stderr = workspace.scratch / "harbor", logs / "stdout", logs / "stderr"
        write_folder(folder, files)
        for script in ["solution/solve.sh"] * solve + ["tests/test.sh"]:
            finished = workspace.run(
                f"{shlex.quote(str(folder / script))} 2>&1",
                stdout=stdout,
                stderr=stderr,
                timeout=SETUP_SECONDS,
                env={"VERIFIER_LOGS": str(folder / "logs")},
                **({"network": "open"} if installs and script.startswith("solution") else {}),
            )
            if finished.exit_code != 0:
                break
        reward = folder / "logs/reward.txt"
        if reward.is_file() and reward.read_bytes() == b"1\n":
            return ""
        return last_lines(tail(stdout)) or "It printed nothing."


def _left_behind(task: Task) -> Iterator[str]:
    rules = task.rules.model_dump(exclude_defaults=True, exclude={"tests_must_pass", "build_must_pass"})
    if lost := [name for name, value in {**rules, "rubric": task.rubric}.items() if value]:
        yield f"Harbor will not enforce {', '.join(lost)}"
    if not task.sets_up:
        yield "with no `install` or `setup`, see that the Dockerfile installs what the tests need"
    if task.services:
        yield "its services start for the tests only"


def _environment(task: Task, start: Start) -> dict[str, File]:
    image = task.image or next((each.image for each in find_projects(start.tree, on_host=False)), PLAIN_IMAGE)
    exports = "".join(
        f"export {name}={shlex.quote(value)}; " for name, value in task.verification.env.items()
    )
    plans = plans_for(task, start, {}, on_host=False)
    path, env = activation(plans, WORKDIR, "/root")
    active = {**env, "PATH": ":".join([*path, "$PATH"])} if plans else {}
    lines = [
        f"FROM {image}",
        f"WORKDIR {WORKDIR}",
        "ADD repository.tar ./",
        *(f"ENV {name}={json.dumps(value, ensure_ascii=False)}" for name, value in active.items()),
        *(
            f"RUN {json.dumps(['/bin/sh', '-c', exports + line], ensure_ascii=False)}"
            for line in (*as_shell_lines(plans), *task.setup)
        ),
    ]
    agents, repository = "".join(f"{line}\n" for line in lines).encode(), _repository(task, start)
    return {
        "environment/Dockerfile": File(agents),
        "environment/repository.tar": repository,
        "tests/Dockerfile": File(agents + b"COPY . /tests/\n"),
        "tests/repository.tar": repository,
    }


def _repository(task: Task, start: Start) -> File:
    """The checkout that an agent of ours would get: no later commit, and nothing that gives the task away."""
    cached, stream = start.repository.cache(), io.BytesIO()
    plan = make_history_filter(start.tree, answers_of(task, start.checkout), cached, shares=False)
    anyone = Agent(name="any", adapter="command", settings=AgentSettings(), folder=Path())
    instructions = variant_files(anyone, task, start)

    def as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if entry.name in instructions else entry

    with (
        temporary_folder() as root,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        check_out(start.tree, plan, cached, root)
        for path in sorted(root.iterdir()):
            archive.add(path, path.name, filter=as_roots)
        add_files(archive, instructions)
    return File(stream.getvalue())


def _description(task: Task, start: Start, project: str) -> dict[str, File]:
    verification = task.verification
    commands = len(verification.build_command + verification.test_command + task.acceptance_commands)
    waiting = sum(service.timeout for service in task.services)
    environment: dict[str, object] = {"workdir": WORKDIR, "build_timeout_sec": float(SETUP_SECONDS)}
    if task.limits and task.limits.memory:
        environment["memory_mb"] = task.limits.memory // 2**20
    settings = {
        "schema_version": "1.4",
        "artifacts": [_AGENT_WORK],
        "task": {"name": f"{_harbor_name(project)}/{_harbor_name(task.name)}"},
        "metadata": {"source": "agentcompat", "task": task.name, "commit": start.commit},
        "agent": {"timeout_sec": float(AgentSettings().timeout)},
        "verifier": {
            "timeout_sec": float(verification.timeout * commands + waiting + 60),
            "environment_mode": "separate",
            "env": {"AGENT_WORK": _AGENT_WORK},
            # Artifacts lose links that leave them, as a virtual environment's do, and cannot tell of a deletion.
            "collect": [
                {"command": f"tar -cf {_AGENT_WORK} -C {WORKDIR} --exclude=./.git .", "timeout_sec": 600.0}
            ],
        },
        "environment": environment | {"env": verification.env},
    }
    prompt = task.prompt.rstrip() + "\n"
    return {"task.toml": File(rtoml.dumps(settings).encode()), "instruction.md": File(prompt.encode())}


def _harbor_name(name: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", folder_name(name)).strip("-_") or "task"
