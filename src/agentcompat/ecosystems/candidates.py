"""The ways to install and test a project that are worth trying, the likeliest first."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.procedures import Procedure, ci_procedures, task_procedures
from agentcompat.ecosystems.project import Folder, Project
from agentcompat.ecosystems.protocol import Ecosystem
from agentcompat.git.tree import Tree

_MOST_FROM_CI = 2
_STEERS_AGENTS = re.compile(
    rf"(anthropic|openai|google|aws|azure|{'|'.join(BUILT_IN_AGENTS)})_.*|\w+_proxy", re.IGNORECASE
)


def candidates_for(tree: Tree, projects: Sequence[Project]) -> list[list[Project]]:
    """For each project: what CI does, what its task runners do, and what its manifests suggest."""
    from_ci = ci_procedures(Folder(tree))
    return [
        _distinct([*map(_kept_from_agents, _candidates(Folder(tree, each.folder), each, projects, from_ci))])
        for each in projects
    ]


def _candidates(
    folder: Folder, project: Project, projects: Sequence[Project], from_ci: list[Procedure]
) -> Iterator[Project]:
    ecosystem = next(each for each in ecosystems() if each.name == project.language)
    jobs = [job for procedure in from_ci if (job := _own_part(procedure, project, projects)).steps]
    learnt = [(job, found) for job in jobs if (found := list(_learnt(ecosystem, project, job)))]
    likely = [each for _, found in learnt[:_MOST_FROM_CI] for each in found]
    likely += [
        each for procedure in task_procedures(folder) for each in _learnt(ecosystem, project, procedure)
    ]
    yield from likely
    yield project
    # CI's services and variables may be right where its commands were misread.
    first = likely[0] if likely else project
    yield replace(project, services=first.services, env=first.env)
    yield from ecosystem.fallbacks(first, folder)
    yield from ecosystem.fallbacks(project, folder)
    for job, found in learnt[:1]:
        if project.install and (version := job.versions.get(ecosystem.name)):
            install = tuple(each.model_copy(update={"version": version}) for each in found[0].install)
            yield replace(found[0], install=install)
    for other in (each for each in ecosystems() if each.last_resort):
        tasks = (each for each in other.find_projects(folder, on_host=True) if each.folder == project.folder)
        yield from (replace(first, source="", tests=each.tests) for each in tasks)


def _kept_from_agents(project: Project) -> Project:
    """Move CI's made-up API keys and proxies into the test command.

    As contract variables they would reach the agent, which would take them for its own.
    """
    own = {name: value for name, value in project.env.items() if _STEERS_AGENTS.fullmatch(name)}
    exports = "".join(f"export {name}={shlex.quote(value)} && " for name, value in own.items())
    return replace(
        project,
        env={name: value for name, value in project.env.items() if name not in own},
        tests=tuple(exports + test for test in project.tests),
    )


def _learnt(ecosystem: Ecosystem, project: Project, procedure: Procedure) -> Iterator[Project]:
    if (own := ecosystem.learn(project, procedure)) is not None:
        yield from own
        return
    pattern = re.compile(rf"(?:\S*/)?(?:{ecosystem.test_command})(?![\w.-])")
    if step := next((step for step in procedure.steps if pattern.match(step.line)), None):
        options = re.findall(rf" (?:{ecosystem.learnt_options})(?= |$)", step.line)
        tests = tuple(test + "".join(options).rstrip() for test in project.tests)
        yield replace(procedure.applied_to(project, step), tests=tests)


def _own_part(procedure: Procedure, project: Project, projects: Sequence[Project]) -> Procedure:
    """The procedure without the steps that run in another project of the same language, or outside this one."""

    def owner(path: str) -> Project | None:
        kin = (each for each in projects if each.language == project.language and each.holds(f"{path}/"))
        return max(kin, key=lambda each: len(each.folder), default=None)

    return replace(
        procedure, steps=tuple(step for step in procedure.steps if owner(step.folder.path) is project)
    )


def _distinct(candidates: list[Project]) -> list[Project]:
    plain = [replace(each, source="", summary="", notes=()) for each in candidates]
    return [each for number, each in enumerate(candidates) if plain[number] not in plain[:number]]
