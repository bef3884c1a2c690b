"""What a patch does to a repository's dependencies."""

from dataclasses import dataclass

from agentcompat.common.errors import Problem
from agentcompat.config.globs import matches
from agentcompat.config.rules import Rules
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.files import Files
from agentcompat.judge.dependencies.formats import format_of, is_fixture
from agentcompat.judge.dependencies.units import changed_uses
from agentcompat.records.dependency import DependencyChange


@dataclass(frozen=True)
class DependencySurvey:
    changes: tuple[DependencyChange, ...] = ()
    affects_setup: bool = False
    """Whether `setup` would install something else for the patched tree."""
    judged: tuple[DependencyChange, ...] = ()
    """The changes that rules apply to: not a fixture's, nor a lockfile's record of the project itself."""
    forbidden: tuple[DependencyChange, ...] = ()
    unreadable: tuple[Problem, ...] = ()
    repaired: tuple[str, ...] = ()
    changed_lockfiles: tuple[str, ...] = ()
    stale_lockfiles: tuple[Problem, ...] = ()


def survey_dependencies(change: Change, rules: Rules) -> DependencySurvey:
    before, after = Files(change.before), Files(change.after)
    lockfiles = _changed_lockfiles(change, rules, before, after)
    uses = changed_uses(change.paths, before, after, rules)
    if not uses:
        return DependencySurvey(changed_lockfiles=lockfiles)
    from agentcompat.judge.dependencies.findings import DependencyFindings

    found = DependencyFindings(uses, change.renames, before, after, rules)
    return DependencySurvey(
        changes=found.changes(),
        affects_setup=found.affects_setup(),
        judged=found.judged(),
        forbidden=found.forbidden(),
        unreadable=found.unreadable(),
        repaired=found.repaired(),
        changed_lockfiles=lockfiles,
        stale_lockfiles=found.stale_lockfiles(),
    )


def _changed_lockfiles(change: Change, rules: Rules, before: Files, after: Files) -> tuple[str, ...]:
    drift = rules.dependency_drift
    if not drift.lockfiles_must_not_change:
        return ()

    def is_lockfile(path: str) -> bool:
        if drift.lockfiles:
            return matches(path, drift.lockfiles)
        known = format_of(path)
        return bool(known and (known.kind == "lockfile" or path.endswith(".lock")) and not is_fixture(path))

    lockfiles = dict.fromkeys(filter(is_lockfile, change.paths))
    for new, old in change.renames.items():
        if new in lockfiles and old in lockfiles and before.get(old) == after.get(new):
            del lockfiles[new], lockfiles[old]
    return tuple(lockfiles)
