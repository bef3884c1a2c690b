"""The rules that decide a verdict, and how a task's tighten the contract's."""

import re
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from agentcompat.config.globs import Glob, WorkspacePath, matches
from agentcompat.config.model import Filled, Model, Several

Item = TypeVar("Item")


def _package_name(name: str) -> str:
    if re.search(r"[<>=!~^;,\[\s]|.@", name.strip()):
        raise ValueError(f"{name!r} would match nothing; write the package's name alone, without a version")
    return name.strip()


PackageName = Annotated[Filled, AfterValidator(_package_name)]


class ChangedFiles(Model):
    max: NonNegativeInt | None = Field(None, description="The most files that a patch may change.")
    include_ignored: bool = Field(False, description="Count changed files that git ignores.")
    exclude: Several[Glob] = Field(
        (), description="Globs that do not count. If the contract has a limit, a task can only narrow them."
    )

    def excludes(self, path: str) -> bool:
        return matches(path, self.exclude)


class _NarrowedChangedFiles(ChangedFiles):
    """A path leaves the budget only where contract and task agree that it does."""

    within: tuple[str, ...]

    def excludes(self, path: str) -> bool:
        return matches(path, self.within) and super().excludes(path)


class DependencyDrift(Model):
    additions_forbidden: bool = Field(False, description="Fail on an `added` dependency.")
    removals_forbidden: bool = Field(False, description="Fail on a `removed` one.")
    versions_must_not_change: bool = Field(False, description="Fail on a `version` change.")
    sources_must_not_change: bool = Field(False, description="Fail on a `source` change.")
    lockfiles_must_not_change: bool = Field(
        False, description="Fail if a lockfile is edited, created or deleted."
    )
    lockfiles_must_be_updated_for_dependency_changes: bool = Field(
        False, description="Fail if a lockfile does not follow its manifest."
    )
    lockfiles: Several[Glob] = Field(
        (), description="Globs for those two rules. Default: the lockfiles beside the manifests."
    )


class DependencyManifest(Model):
    path: WorkspacePath = Field(description="From the repository's root.")
    role: Literal["requirement", "constraint"] = Field(
        "requirement", description="`requirement` or `constraint`."
    )


class Rules(Model):
    tests_must_pass: bool | None = Field(
        None, description="`false` shows a failure without blocking. `true` needs a command."
    )
    build_must_pass: bool | None = Field(None, description="The same, for the build.")
    forbidden_paths: Several[Glob] = Field(
        (), description="Globs that a patch may not touch. An agent's ignored files count too."
    )
    required_paths: Several[Glob] = Field((), description="Each glob must match a changed, unignored path.")
    changed_files: ChangedFiles = Field(default_factory=ChangedFiles)
    max_changed_files: NonNegativeInt | None = Field(None, description="The same as `changed_files.max`.")
    forbidden_dependencies: Several[PackageName] = Field(
        (), description="Packages, or globs of them, that a patch may not bring in."
    )
    dependency_drift: DependencyDrift = Field(default_factory=DependencyDrift)
    dependency_manifests: tuple[DependencyManifest, ...] = Field((), description="More pip files to read.")

    @model_validator(mode="after")
    def _one_spelling(self) -> Self:
        if self.max_changed_files is None:
            return self
        if self.changed_files.max not in (None, self.max_changed_files):
            raise ValueError("max_changed_files and changed_files.max disagree; keep one of them")
        budget = self.changed_files.model_copy(update={"max": self.max_changed_files})
        return self.model_copy(update={"changed_files": budget, "max_changed_files": None})

    def tightened_by(self, task: "Rules") -> "Rules":
        return self.model_copy(
            update={
                "tests_must_pass": task.tests_must_pass or self.tests_must_pass,
                "build_must_pass": task.build_must_pass or self.build_must_pass,
                "forbidden_paths": added_up(self.forbidden_paths, task.forbidden_paths),
                "required_paths": added_up(self.required_paths, task.required_paths),
                "changed_files": _tighter_budget(self.changed_files, task.changed_files),
                "forbidden_dependencies": added_up(self.forbidden_dependencies, task.forbidden_dependencies),
                "dependency_drift": _tighter_drift(self.dependency_drift, task.dependency_drift),
                "dependency_manifests": added_up(self.dependency_manifests, task.dependency_manifests),
            }
        )


def added_up(first: tuple[Item, ...], second: tuple[Item, ...]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(first + second))


def _tighter_budget(contract: ChangedFiles, task: ChangedFiles) -> ChangedFiles:
    shared = {
        "max": min((most for most in (contract.max, task.max) if most is not None), default=None),
        "include_ignored": contract.include_ignored or task.include_ignored,
    }
    if "exclude" not in task.model_fields_set:
        return contract.model_copy(update=shared)
    if contract.max is None and not contract.exclude:  # no budget of the contract's to loosen
        return task.model_copy(update=shared)
    return _NarrowedChangedFiles(exclude=task.exclude, within=contract.exclude).model_copy(update=shared)


def _tighter_drift(contract: DependencyDrift, task: DependencyDrift) -> DependencyDrift:
    switches = {name: True for name, value in task if value is True}
    return contract.model_copy(update={**switches, "lockfiles": added_up(contract.lockfiles, task.lockfiles)})
