"""Runs as plain files. docs/reference/running.md describes the layout."""

import fcntl
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from agentcompat import __version__
from agentcompat.activity.trials import upgraded
from agentcompat.common.digest import digest
from agentcompat.common.errors import AgentcompatError, ConfigError
from agentcompat.common.files import flush_to_disk, make_folder_durably, write_durably
from agentcompat.common.text import listed
from agentcompat.config.contract import STORE_FOLDER
from agentcompat.records.attempt import Work
from agentcompat.records.base import FORMAT_VERSION, Record
from agentcompat.records.behaviour import Behaviour
from agentcompat.records.run import Kind, Plan, Run
from agentcompat.records.trial import Slot, StoredAttempt, Trial
from agentcompat.runs.shards import merge_shards, shards_beside
from agentcompat.runs.trials import assemble, not_run, slots

PLAN_FILE = "plan.json"
TRIAL_FILE = "trial.json"
ATTEMPT_FILE = "attempt.json"
BEHAVIOUR_FILE = "behaviour.json"

Stored = TypeVar("Stored", bound=Record)


class StoreError(AgentcompatError):
    """A stored file is damaged, or of a later format."""


@dataclass(frozen=True)
class RunWriter:
    folder: Path
    plan: Plan

    def place(self, task: str, agent: str | None, attempt: int) -> Path:
        """Where one trial's files belong."""
        return self.folder.joinpath("trials", folder_name(task), folder_name(agent or "_"), str(attempt))

    def evidence(self, task: str, agent: str | None, attempt: int) -> Path:
        """The same folder, created if need be."""
        folder = self.place(task, agent, attempt)
        make_folder_durably(folder)
        return folder

    def save(self, trial: Trial) -> None:
        folder = self.place(*trial.slot)
        _flush_evidence(trial)
        write_record(folder / TRIAL_FILE, trial)
        if trial.valid:
            (folder / ATTEMPT_FILE).unlink(missing_ok=True)

    def save_attempt(self, slot: Slot, stored: StoredAttempt) -> None:
        write_attempt(self.place(*slot), stored)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second process from running the same trials. The lock dies with its holder."""
        require_writable(self.folder)
        # Opened for writing, as NFS asks of an exclusive lock.
        with (self.folder / PLAN_FILE).open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(
                    f"run {self.plan.run_id} is still running; wait for it, or stop it"
                ) from None
            yield

    def save_behaviour(self, behaviour: Behaviour) -> None:
        folder = self.place(behaviour.task, behaviour.candidate, behaviour.attempt)
        write_record(folder / BEHAVIOUR_FILE, behaviour)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def hide_from_git(self) -> None:
        require_writable(self.folder)
        if not (self.folder / ".gitignore").exists():
            write_durably(self.folder / ".gitignore", b"*\n")

    def create(self, plan: Plan) -> RunWriter:
        self.hide_from_git()
        require_writable(self.folder / "runs")
        folder = self.folder / "runs" / folder_name(plan.run_id)
        write_record(folder / PLAN_FILE, plan)
        return RunWriter(folder, plan)

    def run_folders(self) -> list[Path]:
        """In order of name, which for our own ids is the order of starting, to the second."""
        return sorted(plan.parent for plan in self.folder.glob(f"runs/*/{PLAN_FILE}"))

    def find(self, name: str | Path, kind: Kind | None = None) -> Path:
        """The folder of a run, given its id, "latest" (of one kind, if given), its folder or its store's."""
        if name == "latest":
            return self._latest(kind)
        for folder in (self.folder / "runs" / folder_name(str(name)), Path(name).absolute()):
            if (folder / PLAN_FILE).is_file():
                return folder.resolve()
        for other in (Store(Path(name)), Store(Path(name, self.folder.name))):
            if other.run_folders():
                return other._latest(kind)
        folders = self.run_folders()
        for folder in folders:  # it may have been renamed
            if _heading(folder).get("run_id") == name:
                return folder
        known = listed(folder.name for folder in reversed(folders)) or "none"
        raise ConfigError(f"no run {str(name)!r} in {self.folder}; give an id ({known}), latest or a folder")

    def open(self, name: str | Path = "latest") -> Run:
        """A whole run: a shard comes merged with the other shards that lie beside it."""
        run = read_run(self.find(name))
        if run.plan.shard is None:
            return run
        return merge_shards([run, *map(read_run, shards_beside(run, _plans(run.folder.parent)))])

    def open_merged(self, names: Iterable[str | Path]) -> Run:
        """One run from the shards of it that are named."""
        return merge_shards([read_run(self.find(name)) for name in names])

    def _latest(self, kind: Kind | None) -> Path:
        headings = {folder: _heading(folder) for folder in self.run_folders()}
        folders = [folder for folder, heading in headings.items() if kind in (None, heading.get("kind"))]
        if not folders:
            raise ConfigError(f"no runs are stored in {self.folder}; make one with `agentcompat run`")
        return max(folders, key=lambda folder: str(headings[folder].get("started_at", "")).rstrip("Z"))


def store_beside(contract: Path | None) -> Store:
    """The store beside a contract. The contract is not read, since its runs outlive changes that break it."""
    if contract is None:
        return Store(Path(STORE_FOLDER))
    if not contract.is_file():
        raise ConfigError(f"--contract {contract}: no such file; runs are looked for beside it")
    return Store(contract.parent / STORE_FOLDER)


def require_writable(folder: Path) -> None:
    """The folder need not exist yet."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ConfigError(
            f"results are stored beside the contract, and you cannot write to {nearest}; "
            "make that folder writable, or use a copy of the contract's folder"
        )


def read_run(folder: Path) -> Run:
    """One folder. Planned trials that it lacks, as after `kill -9`, are NOT_RUN."""
    plan = read_plan(folder)
    trials = (upgraded(read_record(Trial, file)) for file in trial_files(folder))
    behaviour = (read_record(Behaviour, file) for file in folder.glob(f"trials/*/*/*/{BEHAVIOUR_FILE}"))
    return assemble(folder, plan, [*_unjudged(RunWriter(folder, plan)), *trials], behaviour)


def _unjudged(run: RunWriter) -> Iterator[Trial]:
    """Attempts that have no trial yet, so that a report shows what they cost."""
    if attempt_files := set(run.folder.glob(f"trials/*/*/*/{ATTEMPT_FILE}")):
        for slot in slots(run.plan):
            file = run.place(*slot) / ATTEMPT_FILE
            if file in attempt_files and (stored := read_if_sound(StoredAttempt, file)):
                yield not_run(run.plan, slot, "cancelled", "This trial has not finished.", stored.attempt)


def read_plan(folder: Path) -> Plan:
    return read_record(Plan, folder / PLAN_FILE)


def trial_files(folder: Path) -> list[Path]:
    return list(folder.glob(f"trials/*/*/*/{TRIAL_FILE}"))


def read_record(kind: type[Stored], file: Path) -> Stored:
    content = file.read_bytes()
    try:
        record = kind.from_stored(content, file.parent)
    except ValueError:
        _refuse_later_format(file, _loosely(content).get("format_version"))
        raise StoreError(f"{file} is damaged; restore it, or delete it to do without it") from None
    _refuse_later_format(file, getattr(record, "format_version", None))
    return record


def read_if_sound(kind: type[Stored], file: Path) -> Stored | None:
    try:
        return read_record(kind, file)
    except (FileNotFoundError, StoreError):
        return None


def write_record(file: Path, record: Record) -> None:
    write_durably(file, record.to_stored(file.parent))


def write_attempt(place: Path, stored: StoredAttempt) -> None:
    if stored.attempt.patch:  # before there is a patch, store the cost at once and do not wait for the logs
        _flush_evidence(stored.attempt)
    write_record(place / ATTEMPT_FILE, stored)


def _flush_evidence(work: Work) -> None:
    """Flush the patch and logs before the record that names them, so that a power cut cannot lose them."""
    output = (work.execution.stdout, work.execution.stderr) if work.execution else ()
    for file in filter(None, (work.patch, work.transcript, *output)):
        with suppress(FileNotFoundError):
            flush_to_disk(file)


def _refuse_later_format(file: Path, version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise StoreError(
            f"{file} has format version {version}, and agentcompat {__version__} reads up to version "
            f"{FORMAT_VERSION}; upgrade agentcompat"
        )


def _loosely(content: bytes) -> dict[str, object]:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _heading(folder: Path) -> dict[str, object]:
    """A plan's fields, whatever its format, so that one odd run does not hide the others."""
    return _loosely((folder / PLAN_FILE).read_bytes())


def _plans(parent: Path) -> dict[Path, Plan]:
    folders = (file.parent for file in parent.glob(f"*/{PLAN_FILE}"))
    return {folder: read_plan(folder) for folder in folders if _heading(folder).get("shard")}


def folder_name(name: str) -> str:
    """Safe on file systems that ignore case, and in CI artifacts, and different for different names."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9._-]{0,79}", name):
        return name
    return f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:60].strip('-')}+{digest(name)[:10]}"
