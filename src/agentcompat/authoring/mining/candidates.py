"""Split a commit into hidden tests and a solution, and drop it if that shows it can give no task."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from agentcompat.agents.repository_files import is_agent_file
from agentcompat.authoring.mining import kinds
from agentcompat.authoring.mining.history import Commit
from agentcompat.authoring.mining.reasons import Dropped, Reason
from agentcompat.common.digest import digest
from agentcompat.common.errors import PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, SYMLINK, File
from agentcompat.common.text import counted
from agentcompat.config.globs import matches, normal_glob
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems import names, with_shared_file
from agentcompat.ecosystems.embedded import can_hold_tests, tests_of, without_tests
from agentcompat.ecosystems.scripts import text_of
from agentcompat.git.change import Change, change_from_commit
from agentcompat.git.ignoring import ignored_among
from agentcompat.git.program import GitError
from agentcompat.git.start import Start
from agentcompat.git.tree import Tree
from agentcompat.judge.dependencies.rules import dependency_checks
from agentcompat.judge.dependencies.survey import survey_dependencies
from agentcompat.judge.path_checks import path_checks
from agentcompat.judge.protection import Protection

MOST_FILES, MOST_CODE_FILES, MOST_CODE_LINES, MOST_MERGED_COMMITS = 300, 30, 2000, 30


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate:
    commit: Commit
    task: Task
    """With its hidden tests, and a stand-in for its prompt."""
    whole: Change
    solution: Change
    editable: tuple[str, ...]
    """The existing tests that the commit changed or deleted."""
    code_digest: str
    """The same for a cherry-pick, a squash or a merge of the change, whatever its base."""
    tests_digest: str


def screen(commit: Commit, globs: Sequence[str]) -> Dropped | None:
    """What its paths and subject tell, which costs nothing."""
    if commit.parent is None:
        return Dropped(Reason.NO_PARENT)
    has_code = any(kinds.is_code(path) and not names.named_like_a_test(path) for path in commit.paths)
    if not (has_code and any(kinds.may_be_for_tests(path) or can_hold_tests(path) for path in commit.paths)):
        return Dropped(Reason.NOT_BOTH)
    if globs and not any(matches(path, globs) for path in commit.paths):
        return Dropped(Reason.OUTSIDE_PATH)
    if commit.subject.startswith(('Revert "', 'Reapply "')) or "\nThis reverts commit " in commit.message:
        return Dropped(Reason.REVERT)
    if len(commit.paths) > MOST_FILES:
        return Dropped(Reason.TOO_LARGE, counted(len(commit.paths), "file"))
    if len(commit.brought_in or ()) > MOST_MERGED_COMMITS:
        return Dropped(Reason.TOO_LARGE, f"it merges {len(commit.brought_in or ()):,} commits")
    return None


def split(commit: Commit, start: Start, defaults: Task) -> Candidate | Dropped:
    try:
        whole = change_from_commit(start, commit.sha)
    except (PatchError, GitError) as error:
        return Dropped(Reason.UNREADABLE, str(error))
    tests = _tests_among(whole, defaults)
    hidden = {
        path: file
        for path, file in whole.files(tests).items()
        if file and file.mode in (REGULAR, EXECUTABLE, SYMLINK)
    }
    # No agent's patch can hold a file that was added by force.
    new = [path for path in whole.paths if path not in whole.before]
    left_out = {*tests, *ignored_among(whole.after, ignored_among(whole.before, new))}
    solution = Change(
        start, whole.files(p for p in whole.paths if p not in left_out and _is_asked_for(p, defaults))
    )
    code = [path for path in solution.paths if kinds.is_code(path)]
    inline = _changed_inline_tests(solution, code)
    changes_code = any(_product(whole.before, path) != _product(whole.after, path) for path in inline)
    if not (changes_code or set(code) - inline.keys()) or not (
        inline or any(map(kinds.may_be_for_tests, hidden))
    ):
        return Dropped(Reason.NOT_BOTH)
    if odd := [path for path in (*tests, *inline) if not _can_be_written(path)]:
        return Dropped(Reason.UNREADABLE, f"a task file cannot name {odd[0]!r}")
    edits = _edits(whole, code)
    if len(code) > MOST_CODE_FILES or len(edits) > MOST_CODE_LINES:
        return Dropped(Reason.TOO_LARGE, f"{counted(len(edits), 'line')} in {counted(len(code), 'file')}")
    rules = defaults.rules
    checks = [
        *path_checks(solution, rules, by_agent=True),
        *dependency_checks(survey_dependencies(solution, rules), rules),
    ]
    if broken := [check.message for check in checks if check.blocking and check.status == "fail"]:
        return Dropped(Reason.BREAKS_A_RULE, " ".join(broken))
    editable = tuple(path for path in tests if path in start.tree and kinds.may_be_for_tests(path))
    editable += tuple(inline)
    task = replace(
        defaults,
        name="mined",
        prompt="To be written.",
        commit=start.commit,
        hidden_tests=hidden | inline,
        inline_tests=tuple(inline),
        acceptance_commands=defaults.verification.test_command,
        editable_tests=added_up(defaults.editable_tests, editable),
    )
    return Candidate(
        commit=commit,
        task=task,
        whole=whole,
        solution=solution,
        editable=editable,
        code_digest=digest(edits or solution.files())[:32],
        tests_digest=digest(_edits(whole, hidden | inline))[:32],
    )


def _changed_inline_tests(solution: Change, paths: Iterable[str]) -> dict[str, File]:
    """A new file's tests stay in it, since an agent may give the file another name."""
    found = {}
    for path in filter(can_hold_tests, paths):
        before, after = solution.before.get(path), solution.after.get(path)
        tests = tests_of(path, after.content) if before and after else b""
        if before and tests and tests.split() != tests_of(path, before.content).split():
            found[path] = File(tests)
    return found


def _product(tree: Tree, path: str) -> list[bytes]:
    return without_tests(path, text_of(tree, path).encode()).split()


def _surplus(tree: Tree, other: Tree, path: str) -> list[str]:
    """The lines that one side has more often than the other, in order and without their indentation."""
    others = Counter(map(str.strip, text_of(other, path).splitlines()))
    surplus = []
    for line in filter(None, map(str.strip, text_of(tree, path).splitlines())):
        others[line] -= 1
        if others[line] < 0:
            surplus.append(line)
    return surplus


def _edits(change: Change, paths: Iterable[str]) -> list[str]:
    return sorted(
        f"{path}{sign}{line}"
        for path in paths
        for sign, lines in (
            ("+", _surplus(change.after, change.before, path)),
            ("-", _surplus(change.before, change.after, path)),
        )
        for line in lines
    )


def _tests_among(whole: Change, defaults: Task) -> list[str]:
    """The paths that the judge would take for tests, their support or the runner's settings."""
    presumed = {
        path: File(b"") for path in whole.paths if kinds.is_presumed_test(path) and path not in whole.before
    }
    protection = Protection(
        replace(defaults, editable_tests=(), hidden_tests=presumed),
        whole.start.tree,
        dict.fromkeys(filter(kinds.is_presumed_test, whole.before.paths()), True),
    )
    return [
        path
        for path in protection.put_back(whole).everything
        if not with_shared_file(path) or names.in_test_folder(path)
    ]


def _can_be_written(path: str) -> bool:
    try:
        return path.isprintable() and normal_glob(path) == path
    except ValueError:
        return False


def _is_asked_for(path: str, defaults: Task) -> bool:
    """Whether a file belongs in the solution. Changelogs and forbidden non-code files do only if required."""
    if matches(path, defaults.rules.required_paths) or kinds.is_code(path):
        return not is_agent_file(path)
    return not (
        is_agent_file(path) or kinds.is_changelog(path) or matches(path, defaults.rules.forbidden_paths)
    )
