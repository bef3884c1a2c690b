"""How a project tests itself: its CI jobs and task runners, followed down to the programs that they start."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from agentcompat.common.shell import parse_shell
from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.ci import CiJob, JobScript, ci_jobs
from agentcompat.ecosystems.project import Folder, Project
from agentcompat.ecosystems.services import ServiceContainer, composed, on_loopback

_DEEPEST = 6
_MOST_STEPS = 500
# These steer CI's own installers, caches, colours and reports, or would take the hooks out.
_NOT_FOR_TESTS = re.compile(
    r"(PIP|UV|POETRY|PDM|HATCH|NOX|NPM|YARN|PNPM|NX|TURBO|CIBW|GITHUB|GH|GIT|CI|DOCKER|VIRTUALENV)_.*|_.*"
    r"|.*(TOX|COLOU?R|COVERAGE|COVERALLS|CODECOV|CACHE_DIR|VERSION|BYTECODE).*|PATH|HOME|TERM|PREFIX|\w+_ADDOPTS",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class JobStep:
    """One program that is started, with its arguments."""

    folder: Folder
    words: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    caller: "JobStep | None" = None

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def line(self) -> str:
        """The command line, without the arguments that hold a variable."""
        return shlex.join(word for word in self.words if "$" not in word)

    @property
    def callers(self) -> list["JobStep"]:
        return [self.caller, *self.caller.callers] if self.caller else []

    def calling(self, *words: str, env: Mapping[str, str] | None = None) -> "JobStep":
        return JobStep(self.folder, words, {**self.env, **(env or {})}, self)

    def running(self, text: str, folder: Folder | None = None) -> Iterator["JobStep"]:
        """The steps in shell text that this step runs, such as a script or a make recipe."""
        return (replace(step, caller=self) for step in _steps_in(text, folder or self.folder, self.env))


@dataclass(frozen=True)
class Procedure:
    source: str
    """The file that it was learnt from."""
    steps: tuple[JobStep, ...]
    """Depth first: each step is followed by the steps that it starts."""
    containers: tuple[ServiceContainer, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)

    def applied_to(self, project: Project, step: JobStep) -> Project:
        """The project, with the variables and services that this procedure gives to a step."""
        env = {
            name: on_loopback(value, self.containers, is_host=bool(re.search("HOST|SERVER", name)))
            for name, value in step.env.items()
            if value and not re.search(r"\$|^/.*/", value) and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            if not _NOT_FOR_TESTS.fullmatch(name)
        }
        services = tuple(filter(None, (container.service for container in self.containers)))
        lacking = [container.program for container in self.containers if not container.service]
        notes = [f"CI also starts {', '.join(lacking)}. If the tests need that, add it to `services`."]
        return replace(
            project,
            source=self.source,
            env=project.env | env,
            services=services,
            notes=(*project.notes, *(notes if lacking else ())),
        )


def ci_procedures(root: Folder) -> list[Procedure]:
    return [_procedure(root, job) for job in ci_jobs(root)]


def task_procedures(folder: Folder) -> list[Procedure]:
    """What the folder's task runners and test scripts do."""
    root = Folder(folder.tree)
    return [
        _procedure(root, CiJob((folder / file).path, "", (JobScript(command, folder.path),)))
        for ecosystem in sorted(ecosystems(), key=lambda each: not each.last_resort)
        for file, command in ecosystem.entry_points.items()
        if file in folder
    ]


def _procedure(root: Folder, job: CiJob) -> Procedure:
    written = (step for each in job.scripts for step in _steps_in(each.text, root.at(each.folder), each.env))
    steps = tuple(islice((step for top in written for step in _followed(top, 0)), _MOST_STEPS))
    started = [container for step in steps for container in composed(step.folder, step.words)]
    containers = {container.host: container for container in (*job.containers, *started)}
    return Procedure(job.file, steps, tuple(containers.values()), job.versions)


def _steps_in(text: str, folder: Folder, env: Mapping[str, str]) -> Iterator[JobStep]:
    for command in parse_shell(text.replace("\r\n", "\n")):
        if command.program == "cd" and command.operands and "$" not in command.operands[0]:
            folder = folder.at(command.operands[0])
        elif command.words:
            # Scripts often put the environment's folder in front: ${PREFIX}coverage
            program = re.sub(r"^\$\{\w+\}(?=\w)", "", command.words[0])
            yield JobStep(folder, (program, *command.words[1:]), {**env, **dict(command.variables)})


def _followed(step: JobStep, depth: int) -> Iterator[JobStep]:
    yield step
    for ecosystem in ecosystems() if depth < _DEEPEST else ():
        for inner in ecosystem.steps_started_by(step):
            yield from _followed(inner, depth + 1)


def values_of(words: Sequence[str], *options: str) -> list[str]:
    """What follows each use of one of the options, whether after a space or an equals sign."""
    apart = [value for option, value in pairwise(words) if option in options]
    return apart + [
        value for option, _, value in (word.partition("=") for word in words) if value and option in options
    ]
