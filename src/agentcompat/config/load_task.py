"""From a task or scenario file, and the contract's defaults, to a task that can be run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from agentcompat.common.errors import ConfigError
from agentcompat.common.files import SYMLINK, File
from agentcompat.config.document import Document, read_document
from agentcompat.config.install import merged_installs
from agentcompat.config.references import References, resolve
from agentcompat.config.rules import Rules, added_up
from agentcompat.config.sources import FileReader
from agentcompat.config.task import Acceptance, Task, TaskFile, TaskSection

if TYPE_CHECKING:
    from agentcompat.config.rubric import Rubric

_PACKAGE = Path(__file__).parents[1]

Kind = Literal["contract", "task", "scenario", "rubric"]


def kind_of(document: Document) -> Kind:
    keys = document.data.keys()
    if keys & {"commits", "seeded_bug"}:
        return "scenario"
    if keys & {"criteria", "pass_mark"}:
        return "rubric"
    if "prompt" in keys or (keys & {"name", "acceptance"} and not keys & {"version", "candidates", "tasks"}):
        return "task"
    return "contract"


def read_task(document: Document, defaults: Task, sources: FileReader, *, alone: bool = False) -> Task:
    """`alone`: there is no contract, so the task's rules have none to tighten."""
    if kind_of(document) == "scenario":
        references = References(document, sources, within=["task"])
        section: TaskSection | None = _scenario_task(document)
    else:
        references = References(document, sources)
        section = document.salvage(TaskFile)
    task = _merged(section, defaults, references, alone) if section else None
    if task is None or document.problems:
        raise ConfigError(document.sorted_problems())
    return task


def commands_lacking(task: Task) -> list[tuple[tuple[str, ...], str]]:
    """The settings that would enforce nothing, for want of a command."""
    tests, build = task.verification.test_command, task.verification.build_command
    lacking: list[tuple[object, tuple[str, ...], str]] = [
        (task.rules.tests_must_pass and not tests, ("rules", "tests_must_pass"), "test_command"),
        (task.rules.build_must_pass and not build, ("rules", "build_must_pass"), "build_command"),
        (task.hidden_tests and not task.acceptance_commands, ("acceptance",), "test_command"),
    ]
    mistakes = [
        (location, f"needs a command, and none is configured; set verification.{key}")
        for lacks, location, key in lacking
        if lacks
    ]
    named = (
        {criterion.check for criterion in task.rubric.criteria if criterion.check} if task.rubric else set()
    )
    return mistakes + [
        (
            ("rubric",),
            f"scores the {check} check, which this task does not have; configure it or drop the criterion",
        )
        for check in sorted(named)
        if not _has_check(task, check)
    ]


def _has_check(task: Task, check: str) -> bool:
    rules, verification = task.rules, task.verification
    configured = {
        "tests": verification.test_command,
        "build": verification.build_command,
        "acceptance": task.acceptance_commands,
        "integrity": verification.test_command or task.acceptance_commands,
        "changed_files": rules.changed_files.max is not None,
        "dependency_drift": any(value is True for _, value in rules.dependency_drift),
    }
    return bool(configured.get(check, getattr(rules, check, True)))


def _scenario_task(document: Document) -> TaskSection:
    from agentcompat.config.scenario import Scenario

    scenario = document.validate(Scenario)
    if scenario.task is None:
        message = "this scenario has no `task` section, so it cannot be run; add one with a `prompt`"
        raise ConfigError([document.problem([], message)])
    return scenario.task.model_copy(
        update={
            "name": scenario.task.name or scenario.name,
            "repo": scenario.task.repo or document.path.name,
            "rubric": scenario.task.rubric or scenario.rubric,
        }
    )


def _merged(section: TaskSection, defaults: Task, references: References, alone: bool) -> Task:
    sound = not references.document.problems
    verification = defaults.verification.overridden_by(section.verification)
    acceptance = section.acceptance
    solution = references.file(["solution"], section.solution) if section.solution else None
    start_patch = references.file(["start_patch"], section.start_patch) if section.start_patch else None
    task = replace(
        defaults,
        name=section.name or "",
        prompt=section.prompt,
        repo=references.repo(section.repo) or defaults.repo,
        commit=section.commit,
        start_patch=start_patch.content if start_patch else None,
        install=() if section.install == () else merged_installs(defaults.install, section.install or ()),
        setup=defaults.setup if section.setup is None else section.setup,
        image=section.image or defaults.image,
        instructions=section.instructions,
        verification=verification,
        hidden_tests=_hidden_tests(acceptance, references) if acceptance else {},
        inline_tests=acceptance.inline if acceptance else (),
        acceptance_commands=(acceptance.command or verification.test_command) if acceptance else (),
        editable_tests=added_up(defaults.editable_tests, section.editable_tests),
        solution=solution.content if solution else None,
        probes=section.probes,
        rubric=_rubric(section.rubric, references) if section.rubric else None,
        tags=tuple(dict.fromkeys(section.tags)),
        metadata=section.metadata,
        rules=section.rules if alone else defaults.rules.tightened_by(section.rules),
        file=references.document.path,
    )
    if sound:  # otherwise the command may be in a section that was dropped as invalid
        for location, message in commands_lacking(task):
            references.note(location, message)
    withheld = (references.document.path, *references.followed)
    # Installing the package leaves compiled copies beside the hidden tests that it ships.
    shipped = [path.parent for path in withheld if path.is_relative_to(_PACKAGE)]
    return replace(task, withheld=(*withheld, *shipped))


def _hidden_tests(acceptance: Acceptance, references: References) -> dict[str, File]:
    links = {path: File(target.encode(), SYMLINK) for path, target in acceptance.links.items()}
    return references.files(["acceptance", "files"], acceptance.files) | links


def _rubric(written: str, references: References) -> "Rubric | None":
    from agentcompat.config.rubric import Rubric

    if references.file(["rubric"], written) is None:
        return None
    try:
        return read_document(resolve(references.folder, written), references.sources).validate(Rubric)
    except ConfigError as error:
        references.document.problems += error.problems
        return None


def with_visible_rules(task: Task) -> Task:
    lines = [f"- {line}" for line in _rule_sentences(task, task.rules)]
    if not lines:
        return task
    return replace(
        task, prompt="\n".join([task.prompt.rstrip(), "", "Your change must keep these rules:", *lines])
    )


def _rule_sentences(task: Task, rules: Rules) -> list[str]:
    drift = rules.dependency_drift
    tests = () if rules.tests_must_pass is False else task.verification.test_command
    builds = () if rules.build_must_pass is False else task.verification.build_command
    editable = f", except {', '.join(task.editable_tests)}" if task.editable_tests else ""
    sentences = [
        *((True, f"`{command}` must pass.") for command in builds + tests),
        (tests, f"The existing tests must pass as they are{editable}. You may add tests."),
        (rules.forbidden_paths, f"Do not change {', '.join(rules.forbidden_paths)}."),
        *((True, f"Change at least one file that matches {glob}.") for glob in rules.required_paths),
        (rules.changed_files.max is not None, f"Change at most {rules.changed_files.max} files."),
        (rules.forbidden_dependencies, f"Do not depend on {', '.join(rules.forbidden_dependencies)}."),
        (drift.additions_forbidden, "Add no dependency."),
        (drift.removals_forbidden, "Remove no dependency."),
        (drift.versions_must_not_change, "Do not change the version of any dependency."),
        (drift.sources_must_not_change, "Do not change where any dependency comes from."),
        (drift.lockfiles_must_not_change, "Do not change any lockfile."),
        (drift.lockfiles_must_be_updated_for_dependency_changes, "Keep lockfiles in step with manifests."),
    ]
    return [sentence for applies, sentence in sentences if applies]


def repository_holding(folder: Path) -> Path:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
