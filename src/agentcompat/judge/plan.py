"""What is to be run for one patch, and all that `decide` needs to know of it beforehand."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from agentcompat.common.files import Files
from agentcompat.config.globs import matches
from agentcompat.config.task import Task
from agentcompat.ecosystems import ecosystem_of, ecosystems, names
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.survey import DependencySurvey
from agentcompat.judge.observations import Request, TreeSpec
from agentcompat.judge.protection import Collected, Protection, PutBack, exempt_globs
from agentcompat.judge.source_tests import SourceFindings


@dataclass(frozen=True, kw_only=True)
class JudgingPlan:
    task: Task
    deciding: Request
    """The run that decides the verdict: the patch with the start commit's tests and the hidden ones."""
    merged: Request
    """The patch as it would be merged."""
    extended: Request
    """The patch with the start commit's settings, and the tests and fixtures that it adds."""
    solution: TreeSpec | None = None
    changed: Collection[str] = ()
    put_back: Collection[str] = ()
    edited: Collection[str] = ()
    """Tests that the patch changed and was allowed to."""
    replaced: Collection[str] = ()
    """The start commit's files that hidden ones replace."""
    hidden_packages: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each hidden file, what a load error may call its package."""
    hidden_scripts: bool = False
    """A command runs a hidden file as a program, so no runner need report it."""
    uninstalled: Sequence[str] = ()
    """Dependencies that the patch may add, and that nothing installs."""
    may_install: bool = True
    is_protected: Callable[[str], bool] = lambda path: False
    source: SourceFindings = SourceFindings()  # noqa: RUF009 - it is frozen
    hidden_only: bool = False
    reruns: bool = True
    """If false, nothing is rerun and only `known_failures` are excused. Used to find out whether a task is sound."""

    @property
    def first_runs(self) -> list[Request]:
        return [self.deciding, *([self.merged] if self.runs_merged else [])]

    @property
    def runs_merged(self) -> bool:
        return bool(self.put_back) and not self.hidden_only


def start_request(task: Task) -> Request:
    return Request(TreeSpec(), _once(task.verification.test_command), "tests", cacheable=True)


def hidden_start_request(task: Task, commands: Sequence[str] | None = None) -> Request:
    """The start commit with the hidden tests."""
    commands = task.acceptance_commands if commands is None else commands
    if not commands:
        return start_request(task)
    return Request(TreeSpec(hidden=task.hidden_tests), _once(commands), "acceptance", cacheable=True)


def needs_setup(task: Task, change: Change, survey: DependencySurvey) -> bool:
    return task.sets_up and (
        survey.affects_setup
        or any(
            each.needs_install(path, change.before, change.after)
            for path in change.paths
            for each in ecosystems()
        )
    )


def make_plan(
    task: Task, change: Change, protection: Protection, collected_after: Collected | None, *, installs: bool
) -> JudgingPlan:
    tests = _once(task.verification.test_command)
    only_builds = not (tests or task.acceptance_commands or task.rubric)
    put_back = PutBack({}, {}) if only_builds else protection.put_back(change, collected_after)

    def tree(restored: Files, hidden: Files) -> TreeSpec:
        files = {
            path: file
            for path, file in {**change.files(), **restored}.items()
            if path not in restored or file != change.before.get(path)
        }
        guarded = [path for path in protection.collected if path not in files and names.language(path)]
        return TreeSpec(files, hidden, installs and bool(files), guarded)

    merged = Request(tree({}, {}), tests, "tests_as_patched")
    return JudgingPlan(
        task=task,
        deciding=Request(
            tree(put_back.everything, task.hidden_tests), _once((*tests, *task.acceptance_commands)), "tests"
        ),
        merged=merged,
        extended=replace(merged, tree=tree(put_back.but_additions, {})),
        changed=frozenset(change.paths),
        put_back=tuple(sorted(put_back.everything)),
        edited={path for path in change.paths if matches(path, exempt_globs(task))},
        replaced={path for path in task.hidden_tests if path in change.before},
        hidden_packages={
            path: ecosystem_of(path).package_names(path, change.after) for path in task.hidden_tests
        },
        hidden_scripts=protection.runs_as_a_script(task.hidden_tests),
        is_protected=protection.covers,
    )


def _once(commands: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(commands))
