"""Judge a change that already exists, by anyone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agentcompat.common import limits
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.text import listed
from agentcompat.config.contract import DEFAULT_CONTRACT, Contract
from agentcompat.config.globs import option_globs
from agentcompat.config.load import load_contract, load_task, matching_tasks, task_files
from agentcompat.config.load_task import commands_lacking, repository_holding
from agentcompat.config.rules import added_up
from agentcompat.config.sources import DISK, FileReader
from agentcompat.config.task import Task
from agentcompat.git.change import Change, change_from_commit, change_from_patch, change_from_working_tree
from agentcompat.git.committed_files import CommitReader
from agentcompat.git.start import Start, capture, merge_base
from agentcompat.git.task_start import start_of
from agentcompat.judge.judge import Judge
from agentcompat.records.run import Run
from agentcompat.runs.external import record_change
from agentcompat.runs.store import Store
from agentcompat.sandbox.choose import choose_sandbox


def check(
    contract: Path | str | None = None,
    *,
    repo: str | None = None,
    task: str | None = None,
    base: str | None = None,
    head: str | None = None,
    patch: Path | bytes | None = None,
    editable_tests: Sequence[str] = (),
    sandbox: str = "auto",
) -> Run:
    """Judge the working tree, the commits up to `head`, or a patch, and store the verdict as a run of one trial.

    `base` defaults to the task's commit, or HEAD. A contract that is committed there is read from there.
    """
    if head and patch is not None:
        raise ConfigError("--head and --patch each name the change to judge; keep one of them")
    loaded, chosen, notices = _load(contract, repo, task, base, from_disk=patch is not None)
    chosen = replace(
        chosen,
        editable_tests=added_up(chosen.editable_tests, option_globs("--editable-tests", editable_tests)),
    )
    start, change = _change(chosen, base, head, patch)
    judge = Judge(chosen, start, choose_sandbox(sandbox))
    judge.check_rubric()
    if not judge.runs_commands and not chosen.rubric and not chosen.rules.model_dump(exclude_defaults=True):
        raise ConfigError(
            f"{loaded.file or 'the task'} has no test command and no rule, so any change would pass; "
            "set verification.test_command, or run `agentcompat init`"
        )
    if chosen.rules.changed_files.include_ignored:
        notices += (
            "`include_ignored` counts nothing here: only in an agent's workspace are ignored changes known.",
        )
    project = loaded.project_name
    return record_change(Store(loaded.store), judge, change, kind="check", project=project, notices=notices)


def _load(
    path: Path | str | None, repo: str | None, task: str | None, base: str | None, from_disk: bool
) -> tuple[Contract, Task, tuple[str, ...]]:
    """Read the contract from the base commit, so that a change cannot edit the rules that judge it.

    A patch file has not been applied yet, so with one the disk is safe to read.
    """
    holder = repository_holding(Path(path).absolute().parent if path else Path.cwd())
    if not from_disk and (holder / ".git").exists() and (committed := _committed(holder, base)):
        contract, chosen = _contract_and_task(path, repo, task, committed)
        judged = Path(chosen.repo)
        if judged.is_dir() and repository_holding(judged).resolve() == holder.resolve():
            return contract, chosen, committed.notices()
    return *_contract_and_task(path, repo, task, DISK), ()


def _committed(holder: Path, base: str | None) -> CommitReader | None:
    try:
        return CommitReader(holder, capture(str(holder), base))
    except ConfigError:  # the base may be another repository's; a bad one is reported later
        return None


def _contract_and_task(
    path: Path | str | None, repo: str | None, task: str | None, sources: FileReader
) -> tuple[Contract, Task]:
    contract = load_contract(path, repo=repo, files=sources, with_tasks=task is not None)
    if task is None:
        if contract.file is None:
            raise ConfigError(
                f"there is no {DEFAULT_CONTRACT} here; run `agentcompat init`, or give --contract or --task"
            )
        for location, message in commands_lacking(contract.defaults):
            raise ConfigError(f"{contract.file}: {'.'.join(location)} {message}, or give --task")
        return contract, contract.defaults
    found = matching_tasks(contract, task, sources) or [
        load_task(file, contract, sources) for file in task_files(Path.cwd(), task, sources)
    ]
    if len(found) != 1:
        known = listed((each.name for each in found or contract.tasks), 12) or "none"
        raise ConfigError(f"--task {task}: name one task, by its name or its file (there are: {known})")
    # --repo names the clone that holds the change, also for a task that comes with a repository of its own.
    return contract, replace(found[0], repo=contract.defaults.repo) if repo else found[0]


def _change(
    task: Task, base: str | None, head: str | None, patch: Path | bytes | None
) -> tuple[Start, Change]:
    origin = base or task.commit
    if patch is not None:
        start = start_of(task, capture(task.repo, origin))
        try:
            return start, change_from_patch(start, patch if isinstance(patch, bytes) else _read_patch(patch))
        except PatchError as error:
            raise PatchError(f"{'the patch' if isinstance(patch, bytes) else patch}: {error}") from None
    if task.start_patch is not None:
        raise ConfigError(
            f"task {task.name!r} has a `start_patch`, so no branch starts from it; give --patch"
        )
    if head:
        start = capture(task.repo, merge_base(task.repo, origin or "HEAD", head))
        if origin is None and start.commit == capture(task.repo, head).commit:
            raise ConfigError(
                f"{head} is already part of HEAD, so there is nothing to judge; give --base too"
            )
        return start, change_from_commit(start, head)
    start = capture(task.repo, merge_base(task.repo, origin, "HEAD") if origin else None)
    if start.checkout is None:
        raise ConfigError(
            f"{start.source} has no working tree; give --head, --patch, or --repo with a clone of it"
        )
    return start, change_from_working_tree(start)


def _read_patch(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(limits.PATCH_BYTES + 1)  # enough for the size to be refused
    except OSError as error:
        raise PatchError(f"cannot be read ({error.strerror}); check the path") from None
