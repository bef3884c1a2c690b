"""Break a source file of each package and language, and see whether the install, build or tests notice."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from agentcompat.authoring.proving.parts import BROKEN, SourcePart, needs_install
from agentcompat.common.temporary import temporary_folder
from agentcompat.common.text import listed
from agentcompat.ecosystems import ecosystem_of
from agentcompat.judge.collect import observe
from agentcompat.judge.observations import Observation, Request, TreeSpec, collected_files
from agentcompat.sandbox.command import ServiceError
from agentcompat.workspace.prepared import PreparedTree


@dataclass(frozen=True)
class Sabotage:
    part: SourcePart
    noticed: str
    """The file whose breaking was noticed. Empty for none."""
    idle_tests: tuple[str, ...]
    """The part's test files that no command ran, where its runner names files."""
    runs_none_of_its_tests: bool

    @property
    def trouble(self) -> str:
        if self.runs_none_of_its_tests:
            return f"No command runs {listed(self.idle_tests, 3)}."
        if self.part.must_be_noticed and not self.noticed:
            return f"Nothing fails when {listed(self.part.sources)} is broken."
        return ""


def sabotage(
    tree: PreparedTree, clean: Observation, parts: Iterable[SourcePart], notice: Callable[[str], None]
) -> list[Sabotage]:
    """`clean` is what was seen with nothing broken."""
    results = []
    seen = collected_files([clean])
    named_languages = {ecosystem_of(path).name for path in seen}
    for part in parts:
        unseen = [path for path in part.tests if path not in seen] if part.language in named_languages else []
        idle = tuple(path for path in unseen if ecosystem_of(path).is_named_like_a_test(path))
        noticed = ""
        for path in part.sources if part.must_be_noticed else part.sources[:1]:
            installs = tree.task.sets_up and needs_install(tree.start.tree, path)
            noticed = path if _is_noticed(tree, clean, part, path, installs=installs) else ""
            notice(f"Breaking {path} {'is noticed' if noticed else 'goes unnoticed'}.")
            if noticed:
                break
        results.append(Sabotage(part, noticed, idle, bool(idle) and len(unseen) == len(part.tests)))
    return results


def _is_noticed(
    tree: PreparedTree, clean: Observation, part: SourcePart, path: str, *, installs: bool
) -> bool:
    spec = TreeSpec({path: BROKEN}, installs=installs)
    tested = {command: {case.file for case in run.cases.values()} for command, run in clean.suites.items()}
    own = tuple(command for command in tested if not tested[command].isdisjoint(part.tests))
    others = tuple(command for command in tested if command not in own)
    may_be_copied = tree.task.sets_up and not installs
    # The quickest to notice goes first: the build alone, then the part's own tests.
    for commands in [*([()] if clean.builds else []), *filter(None, (own, others))]:
        with temporary_folder() as evidence:
            broken = observe(tree, Request(spec, commands, "tests"), evidence)
        if broken.service_error:
            raise ServiceError("setup", broken.service_error)
        if _successes(clean, commands) - _successes(broken, commands):
            return True
        may_be_copied &= broken.may_be_copied
    # The tests may have used what `setup` built from the file. The judge then runs `setup` again, too.
    return may_be_copied and _is_noticed(tree, clean, part, path, installs=True)


def _successes(seen: Observation, commands: Sequence[str]) -> Counter[str]:
    """Tests count by function, since ids with parameters may vary from run to run."""
    runs = [run for command, run in seen.suites.items() if command in commands]
    tests = (case.function for run in runs for case in run.cases.values() if case.passed)
    results = (*seen.builds, *(run.result for run in runs))
    return Counter([*tests, *(result.command for result in results if result.succeeded)])
