"""Try each project's candidates in the sandbox, and keep the first that is proven."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agentcompat.authoring.first_contract import Draft, ProofRecord, contract_text
from agentcompat.authoring.proving.parts import SourcePart, source_parts
from agentcompat.authoring.proving.sabotage import Sabotage, sabotage
from agentcompat.authoring.proving.suite import cases_with, suite_troubles
from agentcompat.common.cache import remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import File
from agentcompat.common.text import counted
from agentcompat.config.document import Document
from agentcompat.config.load import contract_from
from agentcompat.config.yaml_reader import parse_yaml
from agentcompat.ecosystems.project import Project
from agentcompat.git.start import Start
from agentcompat.judge.collect import observe
from agentcompat.judge.observations import Observation, Request, TreeSpec, collected_files
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.prepared import PreparedTree, prepare

_TRIAL_SECONDS = 900
_TIMEOUT_MARGIN = 3
"""Tests are slower while other trials run beside them."""


@dataclass(frozen=True)
class TriedContract:
    projects: tuple[Project, ...]
    tree: PreparedTree | None = None
    clean: Observation | None = None
    error: str = ""
    """Why its tests cannot judge a patch."""
    sabotages: tuple[Sabotage, ...] = ()

    @property
    def trouble(self) -> str:
        return self.error or " ".join(filter(None, (each.trouble for each in self.sabotages)))

    @property
    def passed(self) -> int:
        return len(cases_with(self.clean, "passed")) if self.clean else 0

    @property
    def runs_most_test_files(self) -> bool:
        idle = sum(len(each.idle_tests) for each in self.sabotages)
        return self.clean is not None and idle <= len(collected_files([self.clean]))

    @property
    def merit(self) -> tuple[bool, bool, int, bool]:
        return not self.trouble, not self.error, self.passed, self.tree is not None


@dataclass(frozen=True, kw_only=True)
class ContractSearch:
    draft: Draft
    file: Path
    start: Start
    sandbox: Sandbox
    notice: Callable[[str], None]

    def best(self, candidates: Sequence[Sequence[Project]], within: str) -> Draft:
        """The draft, with a candidate for each project and what is proven of them."""
        projects = [each[0] for each in candidates]
        parts = source_parts(self.start.tree, within)
        tried = [
            self._until_proven(each, [part for part in parts if _owner(part, projects) is each[0]])
            for each in candidates
        ]
        chosen = [max(each, key=lambda one: one.merit) for each in tried]
        whole = chosen[0] if len(chosen) == 1 else self._together(chosen)
        whole = self._sabotaged(whole, [part for part in parts if _owner(part, projects) is None])
        rejected = [
            one
            for each, best in zip(tried, chosen, strict=True)
            if best.trouble
            for one in each
            if one is not best
        ]
        slowest = max((each.seconds for each in whole.clean.results), default=0) if whole.clean else 0
        timeout = math.ceil(slowest * _TIMEOUT_MARGIN / 60) * 60
        return replace(self.draft, projects=whole.projects, proof=_record(whole, rejected), timeout=timeout)

    def _until_proven(self, candidates: Sequence[Project], parts: list[SourcePart]) -> list[TriedContract]:
        tried: list[TriedContract] = []
        for candidate in candidates:
            uninstalled = [each.projects[0] for each in tried if each.tree is None]
            if any(
                (each.install, each.setup, each.env) == (candidate.install, candidate.setup, candidate.env)
                for each in uninstalled
            ):
                continue
            self.notice(f"Trying {_described(candidate)}")
            tried.append(last := self._sabotaged(self._run([candidate]), parts))
            if not last.trouble and last.runs_most_test_files:
                break
            self.notice(f"  {last.trouble.partition(chr(10))[0] or 'It leaves most test files out.'}")
        return tried

    def _together(self, chosen: list[TriedContract]) -> TriedContract:
        projects = [each.projects[0] for each in chosen]
        if errors := [each.error for each in chosen if each.error]:
            return TriedContract(tuple(projects), error="\n".join(errors))
        self.notice("Trying all the projects together")
        return replace(self._run(projects), sabotages=tuple(one for each in chosen for one in each.sabotages))

    def _run(self, projects: Sequence[Project]) -> TriedContract:
        """Install and test by loading the contract's own text, so that what is proven is what gets written."""
        tried = TriedContract(tuple(projects))
        content = contract_text(replace(self.draft, projects=projects, timeout=_TRIAL_SECONDS)).encode()
        document = Document(self.file, parse_yaml(content, self.file.name))
        try:
            task = contract_from(document, self.start.source, with_tasks=False).defaults
            tried = replace(tried, tree=(tree := prepare(task, self.start, self.sandbox)))
            spec = TreeSpec({path: File(content) for path in self._place_in_repository()})
            remove(evidence := tree.cache / "logs" / f"init-{digest(content)[:16]}")
            clean = observe(tree, Request(spec, task.verification.test_command, "tests"), evidence)
            tried = replace(tried, clean=clean, error=next(suite_troubles(task, clean), ""))
        except (ConfigError, InfraError) as error:
            return replace(tried, error=str(error))
        if not tried.error:
            self.notice(
                f"  {counted(tried.passed, 'test passes', 'tests pass') if tried.passed else 'It succeeds'}."
            )
        return tried

    def _sabotaged(self, tried: TriedContract, parts: list[SourcePart]) -> TriedContract:
        if tried.error or tried.tree is None or tried.clean is None:
            return tried
        try:
            more = sabotage(tried.tree, tried.clean, parts, lambda text: self.notice(f"  {text}"))
        except InfraError as error:
            return replace(tried, error=str(error))
        return replace(tried, sabotages=(*tried.sabotages, *more))

    def _place_in_repository(self) -> list[str]:
        checkout, file = self.start.checkout, self.file.resolve()
        inside = checkout and file.is_relative_to(checkout.resolve())
        return [file.relative_to(checkout.resolve()).as_posix()] if checkout and inside else []


def _owner(part: SourcePart, projects: Sequence[Project]) -> Project | None:
    holders = [each for each in projects if each.holds(part.sources[0])]
    own = [each for each in holders if each.language == part.language or part.is_compiled_in]
    return max(own, key=lambda each: len(each.folder), default=None)


def _described(project: Project) -> str:
    commands = ", ".join(f"`{command}`" for command in (*project.builds, *project.tests))
    changes = [
        f"{key} {value if isinstance(value, str) else ', '.join(value)}"
        for install in project.install
        for key, value in install.model_dump(include={"version", "groups"}, exclude_defaults=True).items()
    ]
    source = f", from {project.source}" if project.source else ""
    return commands + (f" ({'; '.join(changes)})" if changes else "") + source


def _record(whole: TriedContract, rejected: list[TriedContract]) -> ProofRecord:
    noticed = tuple(each.noticed for each in whole.sabotages if each.noticed)
    nothing_broken = "" if noticed else "No source file was found whose breaking is noticed."
    failing = cases_with(whole.clean, "failed", "error") if whole.clean and not whole.error else []
    return ProofRecord(
        trouble=whole.trouble or nothing_broken,
        passed=whole.passed,
        noticed=noticed,
        unnoticed=tuple(
            each.part.sources[0] for each in whole.sabotages if not (each.noticed or each.trouble)
        ),
        idle_tests=tuple(path for each in whole.sabotages if not each.trouble for path in each.idle_tests),
        known_failures=tuple(dict.fromkeys(case.id for case in failing)),
        rejected=tuple(f"{_described(each.projects[0])}: {each.trouble}" for each in rejected),
    )
