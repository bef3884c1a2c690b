"""The checks that need only the names of the changed files."""

from collections.abc import Sequence

from agentcompat.common.text import counted, listed
from agentcompat.config.globs import matches
from agentcompat.config.rules import ChangedFiles, Rules
from agentcompat.git.change import Change
from agentcompat.records.verdict import Check


def path_checks(change: Change, rules: Rules, *, by_agent: bool) -> list[Check]:
    checks = [_changes(change.paths, by_agent)]
    if rules.forbidden_paths:
        checks.append(_forbidden([*change.paths, *change.ignored], rules.forbidden_paths))
    if rules.required_paths:
        checks.append(_required(change.paths, rules.required_paths))
    if rules.changed_files.max is not None:
        checks.append(_budget(change, rules.changed_files, rules.changed_files.max))
    return checks


def _changes(paths: Sequence[str], by_agent: bool) -> Check:
    if by_agent and not paths:
        return Check(id="changes", status="fail", message="The agent changed nothing.")
    return Check(id="changes", status="pass", message=f"{counted(len(paths), 'file')} changed.")


def _forbidden(paths: Sequence[str], globs: Sequence[str]) -> Check:
    if touched := tuple(path for path in paths if matches(path, globs)):
        broken = [glob for glob in globs if any(matches(path, [glob]) for path in touched)]
        message = f"Changed {listed(touched)}, which the contract forbids ({listed(broken)})."
        return Check(id="forbidden_paths", status="fail", message=message, paths=touched)
    return Check(id="forbidden_paths", status="pass", message="No forbidden path changed.")


def _required(paths: Sequence[str], globs: Sequence[str]) -> Check:
    if unmet := [glob for glob in globs if not any(matches(path, [glob]) for path in paths)]:
        return Check(id="required_paths", status="fail", message=f"No changed file matches {listed(unmet)}.")
    return Check(id="required_paths", status="pass", message="Every required path changed.")


def _budget(change: Change, budget: ChangedFiles, most: int) -> Check:
    paths = [*change.paths, *change.ignored] if budget.include_ignored else change.paths
    # A renamed file counts once, if either of its names counts.
    twins = {old for new, old in change.renames.items() if not budget.excludes(new)}
    spent = tuple(path for path in paths if path not in twins and not budget.excludes(path))
    message = f"{counted(len(spent), 'file')} changed; at most {most:,} may."
    if len(spent) > most:
        return Check(id="changed_files", status="fail", message=message, paths=spent)
    return Check(id="changed_files", status="pass", message=message)
