"""Pay once for what every trial of a task has in common: the checkout and the project's `setup`."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentcompat.common.cache import locked, read_sealed, remove, write_sealed
from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.files import cache_folder
from agentcompat.common.machine import is_out_of_space
from agentcompat.config.contract import STORE_FOLDER
from agentcompat.config.install import Install
from agentcompat.config.task import Task
from agentcompat.ecosystems.host import hosts
from agentcompat.git.start import Start
from agentcompat.records.attempt import Environment
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.history import shared_folder, tags_of
from agentcompat.workspace.history_filter import answers_of, make_history_filter
from agentcompat.workspace.install_plans import announce, dependencies_digest, plans_for
from agentcompat.workspace.inventory import host_fingerprint
from agentcompat.workspace.pool import SHARED_PREFIX, PoolSlot, pool_in
from agentcompat.workspace.shell import WorkspaceShell, setup_variables
from agentcompat.workspace.snapshot import TREE, DamagedError, Snapshot
from agentcompat.workspace.snapshot_builder import SnapshotBuilder
from agentcompat.workspace.user_packages import UserPackages, find_user_packages, refuse_editable
from agentcompat.workspace.workspace import Workspace


def prepare(task: Task, start: Start, sandbox: Sandbox, *, share_setup: str | None = None) -> "PreparedTree":
    """With no `install`, commits with the same `share_setup`, such as a digest of some files, share one `setup`."""
    with _as_infra_error():
        return PreparedTree(task, start, sandbox, share_setup if task.setup and not task.install else None)


class PreparedTree:
    """Safe to share among threads."""

    def __init__(self, task: Task, start: Start, sandbox: Sandbox, share_setup: str | None) -> None:
        self.task, self.start, self.sandbox = task, start, sandbox
        image = sandbox.probe(task.image)
        on_host = sandbox.name != "container"
        self._user_packages = find_user_packages(start) if on_host and not task.sets_up else UserPackages()
        if sandbox.name == "none":
            refuse_editable(self._user_packages)
        cached = start.repository.cache()
        self.cache = cached.folder
        """A folder for results that depend on this tree.

        It counts towards the cache's limit, and is evicted with it.
        """
        self._pool = pool_in(cached)
        self._history_filter = make_history_filter(start.tree, answers_of(task, start.checkout), cached)
        environments = self._user_packages.environment_folders
        copies = {
            path
            for host in hosts().values()
            if on_host
            for path in host.installed_copies(start, environments)
        }
        self._hidden = (*hidden_from(task, start), *sorted(copies))
        variables = setup_variables(task) if task.sets_up else {}
        self._plans = plans_for(task, start, variables, on_host=on_host)
        machine = digest(
            (
                sandbox.name,
                image,
                start.checkout,
                task.limits,
                task.verification.env,
                [host.way_to_the_sources(task) for host in hosts().values()],
            ),
            variables,
            self._user_packages.fingerprint(),
            host_fingerprint(environments) if on_host else None,
        )
        surroundings = digest(
            machine, task.install, task.setup, share_setup, [each.toolchain for each in self._plans]
        )
        self._shared_key = surroundings if share_setup else None
        if self._plans:
            self._shared_key = digest(machine, dependencies_digest(self._plans, start.tree))
        self.surroundings = digest(surroundings, self._history_filter.withheld)
        """A digest of all that the tree depends on, but for the commit."""
        sources = [(each.shallow(), tags_of(each)) for each in start.tree.repositories()]
        key = digest(
            surroundings,
            self._shared_key,
            [each.project for each in self._plans],
            start.commit,
            sources,
            self._history_filter,
        )
        self.key = (self._shared_key or key)[:SHARED_PREFIX] + key[SHARED_PREFIX:]
        """A digest of all that the tree depends on."""
        with self._slot() as (_, _, snapshot):
            announce([*(caveat for each in self._plans for caveat in each.caveats), *snapshot.caveats])
            self._environment = Environment(
                sandbox=sandbox.name,
                tools=snapshot.tools,
                packages=snapshot.packages,
                image=image,
                withheld=tuple(self._history_filter.withheld),
            )

    def environment(self) -> Environment:
        return self._environment

    def installed(self) -> tuple[Install, ...]:
        """Entries for a task's `install`, which give the same versions again whatever is released later."""
        with self._slot() as (_, _, snapshot):

            def read(path: str) -> str:
                node = snapshot.nodes.get(f"{TREE}/{path}")
                is_file = node and stat.S_ISREG(node.mode)
                return self._pool.store.read(node).decode(errors="replace") if node and is_file else ""

            return tuple(each.install.model_copy(update=each.record(read)) for each in self._plans)

    def known_registries(self) -> list[str]:
        """Each `name:port` that `find_registries` has found, in any process."""
        return read_sealed(self._registries_file) or []

    def find_registries(self, evidence: Path) -> list[str]:
        """The public hosts that the start commit's `setup` fetches from. It costs one install, once."""
        with locked(self._registries_file.with_suffix(".lock")):
            known: list[str] | None = read_sealed(self._registries_file)
            if known is not None:
                return known
            with self.lease() as workspace:
                setup = workspace.watch_setup(evidence)
            # A failed setup may not have reached every host, so its list is not stored.
            if all(result.succeeded for result in setup.results):
                write_sealed(self._registries_file, sorted(setup.public_hosts))
            return sorted(setup.public_hosts)

    @property
    def _registries_file(self) -> Path:
        return self.cache / "registries" / digest(self._shared_key or self.key, self.task.setup)

    @contextmanager
    def lease(self) -> Iterator[Workspace]:
        """A workspace that is as good as new, and nobody else's until the block ends."""
        with self._slot() as (slot, shell, snapshot):
            slot.untouched = False
            workspace = Workspace(self.start, shell, slot, snapshot, self._pool.store)
            try:
                yield workspace
            except OSError as error:
                if is_out_of_space(error):
                    raise _unusable(error) from error
                raise
            finally:
                # A failure to tidy up must not lose the finished work. The next lease restores what is left.
                with suppress(DamagedError, OSError):
                    workspace.restore()

    @contextmanager
    def _slot(self) -> Iterator[tuple[PoolSlot, WorkspaceShell, Snapshot]]:
        with _as_infra_error():
            slot = self._pool.acquire(self.key)
        try:
            anchor = self._history_filter.anchor
            shell = WorkspaceShell(
                task=self.task,
                sandbox=self.sandbox,
                folder=slot.folder,
                checkout=self.start.checkout,
                shown=(
                    *self._user_packages.shown,
                    *([shared_folder(self._pool.store.cached, anchor)] if anchor else []),
                ),
                hidden=self._hidden,
                plans=self._plans,
            )
            with _as_infra_error():
                remove(slot.folder / "scratch")
                (slot.folder / "scratch").mkdir()
                try:
                    snapshot = self._fill(slot, shell, repair=False)
                except DamagedError:
                    snapshot = self._fill(slot, shell, repair=True)
            yield slot, shell, snapshot
        finally:
            slot.release()

    def _fill(self, slot: PoolSlot, shell: WorkspaceShell, *, repair: bool) -> Snapshot:
        store, key, shared_key = self._pool.store, self.key, self._shared_key
        if self.sandbox.name == "none" and self.task.sets_up:  # what it installs holds this slot's own path
            key, shared_key = f"{key}-{slot.folder.name}", shared_key and f"{shared_key}-{slot.folder.name}"
        with locked(self.cache / "locks" / key):
            snapshot = None if repair else store.load(key)
            if snapshot is None:
                builder = SnapshotBuilder(
                    start=self.start,
                    history_filter=self._history_filter,
                    user_packages=self._user_packages,
                    store=store,
                    slot=slot,
                    shell=shell,
                    key=key,
                    repair=repair,
                )
                snapshot = builder.build(shared_key)
        slot.become(key, snapshot)
        return snapshot


def hidden_from(task: Task, start: Start) -> tuple[Path, ...]:
    """What must stay out of sight even where it lies within the system's or a toolchain's folders."""
    places = [Path.cwd(), start.checkout or Path.cwd(), *(task.file.parents if task.file else ())]
    stores = [place / STORE_FOLDER for place in places if (place / STORE_FOLDER).is_dir()]
    sources = [repository.common_dir for repository in start.tree.repositories()]
    scenario = [Path(task.repo)] if Path(task.repo).is_file() else []
    return tuple(dict.fromkeys([*task.withheld, *stores, *sources, *scenario, cache_folder()]))


@contextmanager
def _as_infra_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unusable(error) from error


def _unusable(error: OSError) -> InfraError:
    advice = "free some space (`agentcompat clean`), or point AGENTCOMPAT_CACHE_DIR at another folder"
    return InfraError("setup", f"cannot write a workspace: {error}; {advice}")
