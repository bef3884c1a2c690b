"""The text of the contract that `init` writes."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from agentcompat.authoring.block_yaml import block_yaml
from agentcompat.authoring.mirrors import saved_mirrors, variables_to_pass
from agentcompat.common.text import counted, inert, listed
from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.config.install import Install
from agentcompat.config.settings import Verification
from agentcompat.ecosystems.project import PLAIN_IMAGE, Project, qualified
from agentcompat.stats.power import smallest_detectable_drop, trials_needed

LIKELY_TASKS = 20
"""The number of tasks that `trials` is chosen for, until there are real ones to count."""

_SLOW_SECONDS = 1200

Item = TypeVar("Item")


@dataclass(frozen=True, kw_only=True)
class ProofRecord:
    """What came of trying the contract."""

    trouble: str
    """Why the contract is unproven. Empty if it is proven."""
    passed: int
    noticed: tuple[str, ...]
    """Source files whose breaking was noticed."""
    unnoticed: tuple[str, ...]
    """A source file for each package and language that no test covers."""
    idle_tests: tuple[str, ...]
    known_failures: tuple[str, ...]
    rejected: tuple[str, ...]
    """Where nothing was proven: each other candidate, with its trouble."""

    @property
    def summary(self) -> str:
        if self.trouble:
            return f"Unproven: this is only a best guess. {self.trouble}"
        tests = counted(self.passed, "test passes", "tests pass") if self.passed else "the tests succeed"
        return f"Proven: {tests}, and breaking {listed(self.noticed, 3)} is noticed."

    @property
    def caveats(self) -> Iterator[str]:
        if self.unnoticed:
            yield f"No test covers {listed(self.unnoticed, 3)}, so a patch that breaks that may pass."
        if self.idle_tests:
            yield f"No command runs {listed(self.idle_tests, 3)}."


@dataclass(frozen=True, kw_only=True)
class Draft:
    name: str
    repo: str | None
    """As it will appear in the contract. None for the repository that holds the contract."""
    projects: Sequence[Project]
    in_container: bool
    baseline: str | None
    candidates: Sequence[str]
    without_login: Sequence[str]
    tasks_folder: str
    tasks: int
    """How many that folder holds already."""
    quote: str = '"'
    """The quote that the repository's own YAML uses, so that its formatter leaves the contract alone."""
    timeout: int = 0
    """Written where it is above the default."""
    proof: ProofRecord | None = None

    def yaml(self, key: str, value: object) -> Iterator[str]:
        return block_yaml({key: value} if value else {}, self.quote)

    @property
    def installers(self) -> list[str]:
        return _once(project.installers for project in self.projects)


def contract_text(draft: Draft) -> str:
    heading = [
        *_comment("What every patch must satisfy. `agentcompat doctor` tries this file out."),
        *_proof(draft.proof),
        "version: 1",
        *draft.yaml("project", {"name": draft.name}),
        *draft.yaml("repo", draft.repo),
    ]
    tasks = [
        *_comment(f"`agentcompat mine --out {draft.tasks_folder}` makes tasks from your history."),
        *draft.yaml("tasks", [f"{draft.tasks_folder}/*/task.yaml"]),
    ]
    rules = [
        *_comment("The tests must pass. Other rules are off until you set them:"),
        "# rules:",
        '#   forbidden_paths: [".github/**"]',
        "#   changed_files: {max: 10}",
        "#   dependency_drift: {additions_forbidden: true}",
    ]
    place = (_image(draft), _environment(draft), _services(draft))
    sections = (heading, _agents(draft), tasks, *place, _verification(draft), rules)
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _proof(proof: ProofRecord | None) -> Iterator[str]:
    if proof:
        tried = (f"Also tried: {each.partition(chr(10))[0]}" for each in proof.rejected)
        yield from (line for text in (proof.summary, *proof.caveats, *tried) for line in _comment(text))


def _agents(draft: Draft) -> Iterator[str]:
    if draft.without_login:
        yield from _comment(f"Also installed, with no credential yet: {', '.join(draft.without_login)}.")
    if not draft.candidates and not draft.baseline:
        yield from _comment(f"No agent is installed. `run` needs one of {', '.join(BUILT_IN_AGENTS)}.")
        yield "# candidates: [claude]"
        return
    yield from draft.yaml("baseline", draft.baseline and {"agent": draft.baseline})
    yield from draft.yaml("candidates", list(draft.candidates))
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


def _environment(draft: Draft) -> Iterator[str]:
    installs = [_entry(each) for project in draft.projects for each in project.install]
    if installs:
        yield from _comment("Each commit gets the toolchain and the packages that its own files ask for.")
        yield from draft.yaml("install", _one_or_more(installs))
    if lines := _once(project.setup for project in draft.projects):
        yield from _comment("Runs with the network, in a fresh home, and is cached.")
        yield from draft.yaml("setup", _one_or_more(lines))
    if not installs and not lines:
        return
    if variables := variables_to_pass(draft.installers):
        yield from _comment(
            "Your variables that installing may see. Proxies and certificates need no mention."
        )
        yield from draft.yaml("setup_pass_env", variables)
    for mirror in saved_mirrors(draft.installers):
        if mirror.address is None:
            yield from _comment(
                f"It cannot read your {mirror.file.name}: export that index as {mirror.variable}."
            )


def _entry(install: Install) -> object:
    written = install.model_dump(mode="json", exclude_defaults=True)
    return written if len(written) > 1 else install.language


def _services(draft: Draft) -> Iterator[str]:
    if services := _once(project.services for project in draft.projects):
        yield from _comment(
            "In place of CI's containers. Each starts afresh for the agent and for each test run."
        )
        yield from draft.yaml("services", [each.model_dump(exclude_defaults=True) for each in services])


def _verification(draft: Draft) -> Iterator[str]:
    projects = draft.projects
    if not projects:
        yield from _comment("No tests were found, so any patch passes. Say how to run them:")
        yield from ("# verification:", "#   test_command: make test")
        return
    for note in _once(project.notes for project in projects):
        yield from _comment(note)
    sources = _once([project.source] for project in projects if project.source)
    origin = f" They follow {', '.join(sources)}." if sources else ""
    yield from _comment(f"These run at the repository's root, with no network.{origin}")
    yield "verification:"
    yield from (f"  {line}" for line in _commands(draft))


def _commands(draft: Draft) -> Iterator[str]:
    projects = draft.projects
    yield from draft.yaml("build_command", _one_or_more(_once(project.builds for project in projects)))
    yield from draft.yaml("test_command", _one_or_more(_once(project.tests for project in projects)))
    yield from draft.yaml("junit", _one_or_more(_once(project.junit for project in projects)))
    timeout = max(draft.timeout, *(_SLOW_SECONDS * project.slow for project in projects))
    if timeout > Verification().timeout:
        yield f"timeout: {timeout}"
    if draft.proof and draft.proof.known_failures:
        yield from _comment(
            "These failed before any patch, so they count against none. Remove each that you fix."
        )
        yield from draft.yaml("known_failures", list(draft.proof.known_failures))
    env = {name: value for project in projects for name, value in project.env.items()}
    for mirror in saved_mirrors(draft.installers):
        if mirror.address:
            yield from _comment(f"{mirror.variable} is for installing, and is from your {mirror.file.name}.")
            env[mirror.variable] = mirror.address
    yield from draft.yaml("env", env)


def _once(groups: Iterable[Iterable[Item]]) -> list[Item]:
    return list(dict.fromkeys(item for group in groups for item in group))


def _one_or_more(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 and isinstance(values[0], str) else values


def _comment(text: str) -> list[str]:
    """Comment lines, wrapped for the usual YAML linters."""
    return [
        wrapped
        for line in text.split("\n")
        for wrapped in textwrap.wrap(
            inert(line),
            78,
            initial_indent="# ",
            subsequent_indent="# ",
            break_on_hyphens=False,
            break_long_words=False,
        )
    ]
