"""The text of the contract that `init` writes."""

import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import yaml

from agentcompat.authoring.mirrors import saved_mirrors, variables_to_pass
from agentcompat.common.text import counted, inert
from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.ecosystems.project import PLAIN_IMAGE, Project, qualified
from agentcompat.stats.power import smallest_detectable_drop, trials_needed

LIKELY_TASKS = 20
"""What `trials` is sized for until there are tasks to count."""

_SLOW_SECONDS = 1200


@dataclass(frozen=True, kw_only=True)
class Draft:
    name: str
    repo: str | None
    """As it is to be written. None for the repository that holds the contract."""
    projects: Sequence[Project]
    in_container: bool
    baseline: str | None
    candidates: Sequence[str]
    without_login: Sequence[str]
    tasks_folder: str
    tasks: int
    """How many that folder holds already."""

    @property
    def installers(self) -> list[str]:
        return _once(project.installers for project in self.projects)


def contract_text(draft: Draft) -> str:
    heading = [
        *_comment("What every patch must satisfy. `agentcompat doctor` tries this file out."),
        "version: 1",
        f"project: {{name: {_value(draft.name)}}}",
        *([f"repo: {_value(draft.repo)}"] if draft.repo else []),
    ]
    tasks = [
        *_comment(f"`agentcompat mine --out {draft.tasks_folder}` makes tasks from your history."),
        f"tasks: [{draft.tasks_folder}/*/task.yaml]",
    ]
    rules = [
        *_comment("The tests must pass. Other rules are off until you set them:"),
        "# rules:",
        '#   forbidden_paths: [".github/**"]',
        "#   changed_files: {max: 10}",
        "#   dependency_drift: {additions_forbidden: true}",
    ]
    sections = (heading, _agents(draft), tasks, _image(draft), _setup(draft), _verification(draft), rules)
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _agents(draft: Draft) -> Iterator[str]:
    if draft.without_login:
        yield from _comment(f"Also installed, with no credential yet: {', '.join(draft.without_login)}.")
    if not draft.candidates and not draft.baseline:
        yield from _comment(f"No agent is installed. `run` needs one of {', '.join(BUILT_IN_AGENTS)}.")
        yield "# candidates: [claude]"
        return
    if draft.baseline:
        yield f"baseline: {{agent: {_value(draft.baseline)}}}"
    yield f"candidates: [{', '.join(map(_value, draft.candidates))}]"
    if not draft.baseline:
        return
    tasks, rivals = draft.tasks or LIKELY_TASKS, max(1, len(draft.candidates))
    # However few tasks there turn out to be, the gate must be able to conclude.
    trials = max(trials_needed(tasks, candidates=rivals), trials_needed(draft.tasks or 1, 1.0, rivals))
    drop = smallest_detectable_drop(tasks, trials, rivals) or 1.0
    yield from _comment("Fail only when a candidate is worse than the baseline, beyond chance.")
    yield "gate: regression"
    yield from _comment(
        f"With {counted(tasks, 'task')}, this detects a drop of about {drop * 100:.0f} points in the pass rate. "
        "`agentcompat run --dry-run` shows the size of the matrix."
    )
    yield f"trials: {trials}"


def _image(draft: Draft) -> Iterator[str]:
    if not draft.in_container:
        return
    first, *others = _once([project.image] for project in draft.projects) or [PLAIN_IMAGE]
    lacking = [image for image in others if image.partition(":")[0] != first.partition(":")[0]]
    also = f" Name one that also has the tools of {', '.join(lacking)}." if lacking else ""
    yield from _comment(f"Agents and tests run in this image.{also}")
    yield f"image: {qualified(first)}"


def _setup(draft: Draft) -> Iterator[str]:
    if not (lines := _once(project.setup for project in draft.projects)):
        return
    has_fallback = any("||" in line and "|| true" not in line for line in lines)
    older = " What follows || serves older commits." if has_fallback else ""
    yield from _comment(f"Runs with the network, in a fresh home, and is cached.{older}")
    yield from _list("setup", lines)
    if variables := variables_to_pass(draft.installers):
        yield from _comment("Your variables that it may see. Proxy and certificate settings need no mention.")
        yield f"setup_pass_env: [{', '.join(variables)}]"
    for mirror in saved_mirrors(draft.installers):
        if mirror.address is None:
            yield from _comment(
                f"It cannot read your {mirror.file.name}: export that index as {mirror.variable}."
            )


def _verification(draft: Draft) -> Iterator[str]:
    projects = draft.projects
    if not projects:
        yield from _comment("No tests were found, so any patch passes. Say how to run them:")
        yield from ("# verification:", "#   test_command: make test")
        return
    for note in _once(project.notes for project in projects):
        yield from _comment(note)
    yield from _comment("These run at the repository's root, with no network.")
    yield "verification:"
    yield from _list("build_command", _once(project.builds for project in projects), "  ")
    yield from _list("test_command", _once(project.tests for project in projects), "  ")
    yield from _list("junit", _once(project.junit for project in projects), "  ")
    if any(project.slow for project in projects):
        yield f"  timeout: {_SLOW_SECONDS}"
    env = {name: _value(value) for project in projects for name, value in project.env.items()}
    for mirror in saved_mirrors(draft.installers):
        if mirror.address:
            env[mirror.variable] = f"{_value(mirror.address)}  # for `setup`; from your {mirror.file.name}"
    if env:
        yield "  env:"
        yield from (f"    {name}: {value}" for name, value in env.items())


def _once(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(item for group in groups for item in group))


def _list(key: str, values: Sequence[str], indent: str = "") -> Iterator[str]:
    if len(values) == 1:
        yield f"{indent}{key}: {_value(values[0], in_braces=False)}"
    elif values:
        yield f"{indent}{key}:"
        yield from (f"{indent}  - {_value(value, in_braces=False)}" for value in values)


def _value(text: str, *, in_braces: bool = True) -> str:
    """On one line, quoted only where YAML needs that."""
    style = None if text.isprintable() else '"'
    listed = yaml.safe_dump(
        [text], default_flow_style=in_braces, default_style=style, width=sys.maxsize, allow_unicode=True
    ).rstrip("\n")
    return listed[1:-1] if in_braces else listed.removeprefix("- ")


def _comment(text: str) -> list[str]:
    return textwrap.wrap(inert(text), 110, initial_indent="# ", subsequent_indent="# ")
