"""Turn a SWE-bench instance into a task folder, once the judge agrees that it is one."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from agentcompat.authoring.exchange.confirmation import RefusedError, confirmed
from agentcompat.authoring.exchange.swe_bench import Instance, is_listed, patch_bytes
from agentcompat.authoring.task_folder import hidden_sources, install_entries, task_yaml, write_folder
from agentcompat.common.errors import ConfigError, InfraError, PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, File
from agentcompat.common.text import listed
from agentcompat.config.references import is_git_url
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems.discovery import find_projects
from agentcompat.ecosystems.narrowing import narrowed
from agentcompat.ecosystems.project import qualified
from agentcompat.ecosystems.python.slow_tests import without_slow_tests
from agentcompat.git.change import Change, change_from_patch
from agentcompat.git.mirror import without_credentials
from agentcompat.git.start import Start, capture
from agentcompat.git.tree import parents
from agentcompat.sandbox.command import Sandbox


@dataclass(frozen=True)
class Converted:
    """What became of one instance or task."""

    name: str
    status: Literal["written", "kept", "refused", "error"]
    """`kept`: its folder was there already. `refused`: it ran, and gave the wrong verdict."""
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Importer:
    defaults: Task
    """The contract's defaults for tasks."""
    repo: str | None
    """A clone that holds every instance's commit, if the user gave one."""
    out: Path
    sandbox: Sandbox
    verify: bool

    def convert(self, instance: Instance) -> Converted:
        name = instance.instance_id
        if os.path.lexists(self.out / name):
            return Converted(name, "kept", "its folder is there already")
        try:
            repo, start = self._start(instance)
            task = self._task(instance, repo, start)
            gold = _applied(start, instance.patch, "patch")
            task, detail = confirmed(task, instance, gold, self.sandbox) if self.verify else (task, "not run")
        except RefusedError as refusal:
            return Converted(name, "refused", str(refusal))
        except (ConfigError, InfraError, PatchError) as error:
            return Converted(name, "error", str(error))
        write_folder(self.out / name, self._files(task, instance, gold))
        return Converted(name, "written", detail)

    def _start(self, instance: Instance) -> tuple[str, Start]:
        """Find the instance's commit, preferring a local repository to the network."""
        if self.repo or not instance.repo:
            repo = self.repo or self.defaults.repo
            return repo, capture(repo, instance.base_commit)
        with suppress(ConfigError):
            return self.defaults.repo, capture(self.defaults.repo, instance.base_commit)
        repo = instance.repo
        if re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo):
            repo = f"https://github.com/{repo}.git"
        elif not repo.startswith("https://"):
            raise ConfigError(
                f"repo {repo!r} is neither owner/name nor an https URL; name a clone with --repo"
            )
        return repo, capture(repo, instance.base_commit)

    def _task(self, instance: Instance, repo: str, start: Start) -> Task:
        if not instance.fail_to_pass:
            raise ConfigError("FAIL_TO_PASS is empty, so nothing tells a fix from no fix")
        tests = _applied(start, instance.test_patch, "test_patch").files()
        hidden = {path: file for path, file in tests.items() if file}
        if odd := [path for path, file in hidden.items() if file.mode not in (REGULAR, EXECUTABLE)]:
            raise ConfigError(
                f"test_patch makes a link or submodule ({listed(odd)}), which no hidden test can be"
            )
        task = replace(
            self.defaults,
            name=instance.instance_id,
            prompt=instance.problem_statement.replace("\r\n", "\n"),
            repo=repo,
            commit=start.commit,
            hidden_tests=hidden,
            editable_tests=added_up(self.defaults.editable_tests, tuple(tests.keys() - hidden.keys())),
        )
        commands = task.verification.test_command
        if not commands:
            task, commands = _with_own_commands(task, start, self.sandbox)
        # With the contract's command, the whole suite answers for PASS_TO_PASS.
        named = instance.fail_to_pass + (() if task.verification.test_command else instance.pass_to_pass)
        files = {test.partition("::")[0] for test in named} & set(start.tree.paths())
        listed_tests = partial(is_listed, ids=instance.fail_to_pass + instance.pass_to_pass)
        # SWE-bench leaves out sympy's slow tests, of which one can take minutes.
        own = (
            without_slow_tests(each, hidden, listed_tests) for each in narrowed(commands, {*hidden, *files})
        )
        return replace(task, acceptance_commands=tuple(own) or commands)

    def _files(self, task: Task, instance: Instance, gold: Change) -> dict[str, File]:
        defaults, sources = self.defaults, hidden_sources(task.hidden_tests)
        repo = without_credentials(task.repo)
        if not is_git_url(repo):
            repo = os.path.relpath(Path(repo).resolve(), self.out.resolve() / task.name)
        verification = {
            key: value
            for key, value in task.verification.model_dump().items()
            if value != getattr(defaults.verification, key)
        }
        keys = {
            "name": task.name,
            "prompt": task.prompt,
            "repo": repo if self.repo or task.repo != defaults.repo else None,
            "commit": task.commit,
            "install": install_entries(task.install) if task.install != defaults.install else None,
            "setup": task.setup if task.setup != defaults.setup else None,
            "image": task.image if task.image != defaults.image else None,
            "verification": verification,
            "acceptance": {"files": sources, "command": task.acceptance_commands},
            "editable_tests": sorted(task.editable_tests[len(defaults.editable_tests) :]),
            "solution": "solution.patch" if gold.paths else None,
            "metadata": {"source": "swe-bench", "repo": instance.repo, "fail_before": instance.fail_to_pass},
        }
        files = {sources[path]: file for path, file in task.hidden_tests.items()}
        files["task.yaml"] = File(task_yaml(keys).encode())
        return files | ({"solution.patch": File(gold.patch())} if gold.paths else {})


def _applied(start: Start, patch: str, key: str) -> Change:
    try:
        return change_from_patch(start, patch_bytes(patch))
    except PatchError as error:
        raise PatchError(f"{key}: {error}") from None


def _with_own_commands(task: Task, start: Start, sandbox: Sandbox) -> tuple[Task, tuple[str, ...]]:
    """An instance does not say how to install or test it, so that is worked out as `init` does."""
    on_host = sandbox.name != "container"
    projects = find_projects(start.tree, on_host=on_host)
    if not projects:
        raise ConfigError("no way to run its tests was found; set verification.test_command in the contract")
    tested = [
        each for each in projects if any(each.folder in ("", *parents(path)) for path in task.hidden_tests)
    ]
    project = max(tested or projects[:1], key=lambda each: len(each.folder))
    settings = {"build_command": project.builds, "junit": project.junit, "env": project.env}
    verification = task.verification.overridden_by(task.verification.model_validate(settings))
    image = task.image or (None if on_host else qualified(project.image))
    if not task.sets_up:
        task = replace(task, install=project.install, setup=project.setup)
    return replace(task, verification=verification, image=image), project.tests
