"""Run what the judge asks for. Nothing here decides anything."""

import copy
import itertools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentcompat.common.files import File, Files
from agentcompat.ecosystems import names
from agentcompat.ecosystems.embedded import with_tests
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.judge.observations import Observation, Request, Results, TreeSpec, collected_files
from agentcompat.judge.start_cache import StartCache
from agentcompat.judge.suite import run_suite
from agentcompat.judge.unopened_files import watching
from agentcompat.records.verdict import CommandResult, Purpose
from agentcompat.sandbox.command import ServiceError
from agentcompat.workspace.prepared import PreparedTree
from agentcompat.workspace.workspace import Workspace


class Collector:
    """Runs each request once, however often it is asked, and keeps the output under `evidence`."""

    def __init__(self, cache: StartCache, evidence: Path, *, side_by_side: bool = False) -> None:
        self._cache = cache
        self._evidence = evidence
        # With no sandbox, two runs would share their ports and /tmp.
        self.side_by_side = side_by_side and cache.tree.sandbox.name != "none"
        self._numbers = itertools.count(1)
        self._seen: dict[Request, Observation] = {}

    @property
    def results(self) -> Results:
        return Results(self._seen)

    @property
    def commands(self) -> list[CommandResult]:
        """The commands that ran for this patch, and so have their output under `evidence`."""
        own = (seen for request, seen in self._seen.items() if not request.cacheable)
        return [result for seen in own for result in seen.results]

    def collect(self, *requests: Request) -> list[Observation]:
        new = [request for request in dict.fromkeys(requests) if request not in self._seen]
        folders = [self._evidence / f"{next(self._numbers)}-{request.purpose}" for request in new]
        self._seen |= zip(new, self._observe_all(new, folders), strict=True)
        return [self._seen[request] for request in requests]

    def with_start_runs_only(self) -> "Collector":
        """A collector that keeps the start commit's results, and runs everything else again."""
        other = copy.copy(self)
        other._seen = {request: seen for request, seen in self._seen.items() if request.cacheable}
        return other

    def forget_cached(self) -> bool:
        """Drop the results that an earlier process cached. Returns whether there were any."""
        stale = [request for request in self._seen if request.cacheable and self._cache.discard(request)]
        for request in stale:
            del self._seen[request]
        return bool(stale)

    def _observe_all(self, requests: Sequence[Request], folders: Sequence[Path]) -> list[Observation]:
        if not self.side_by_side or len(requests) < 2:
            return list(map(self._observe, requests, folders))
        with ThreadPoolExecutor(len(requests)) as threads:
            try:
                return list(threads.map(self._observe, requests, folders))
            except KeyboardInterrupt:  # only this thread gets the signal, so stop the others' commands
                self._cache.tree.sandbox.stop()
                raise

    def _observe(self, request: Request, folder: Path) -> Observation:
        tree = self._cache.tree
        if not (request.commands or request.tree.installs or tree.task.verification.build_command):
            return Observation()
        if request.cacheable:
            return self._cache.get(request, lambda cached: observe(tree, request, cached))
        return observe(tree, request, folder)


def observe(tree: PreparedTree, request: Request, evidence: Path) -> Observation:
    known = tree.known_registries() if request.tree.installs else []
    seen = _observe_once(tree, request, evidence, known)
    # Finding the registries costs an install, so it waits until a `setup` has asked for a host.
    was_refused = any(result.refused_hosts for result in seen.setup)
    if was_refused and (registries := tree.find_registries(evidence / "start-setup")) != known:
        return _observe_once(tree, request, evidence / "with-registries", registries)
    return seen


def _observe_once(tree: PreparedTree, request: Request, evidence: Path, registries: list[str]) -> Observation:
    spec, setup = request.tree, []
    sources = [path for path, file in spec.files.items() if file and names.language(path)]
    hidden = _hidden_files(tree, spec)
    with tree.lease() as workspace:
        workspace.commit(spec.files if spec.installs else {**spec.files, **hidden})
        with watching(workspace.root, () if request.repeat else sources) as unopened:
            if spec.installs:
                if not spec.files:
                    workspace.undo_setup()
                setup = workspace.run_setup(evidence / "setup", registries)
                if not all(result.succeeded for result in setup):
                    return Observation(setup=tuple(setup))
                workspace.put(tree.start.tree.files(spec.guarded))
                workspace.commit(hidden)
            try:
                seen = _run_commands(workspace, request, evidence)
            except ServiceError as error:
                seen = Observation(service_error=error.message)
        copied = bool(unopened) and not spec.installs and workspace.may_hold_copies(unopened)
    return seen.model_copy(
        update={"setup": tuple(setup), "unopened": tuple(sorted(unopened)), "may_be_copied": copied}
    )


def _hidden_files(tree: PreparedTree, spec: TreeSpec) -> Files:
    """Inline tests go into the patch's own version of their file."""
    hidden = dict(spec.hidden)
    for path in tree.task.inline_tests:
        if tests := hidden.get(path):
            source = spec.files[path] if path in spec.files else tree.start.tree.get(path)
            hidden[path] = File(with_tests(path, source.content if source else b"", tests.content))
    return hidden


def _run_commands(workspace: Workspace, request: Request, evidence: Path) -> Observation:
    began, purpose = time.time_ns(), request.purpose
    builds = tuple(
        _run(workspace, command, "build", evidence / f"build-{number}")
        for number, command in enumerate(workspace.task.verification.build_command, 1)
    )
    only = None if request.only is None else dict(request.only)
    suites = {}
    for number, command in enumerate(request.commands, 1):
        folder = evidence / str(number)
        if not request.has_tests:
            suites[command] = SuiteRun(result=_run(workspace, command, purpose, folder))
            continue
        is_own = purpose == "tests" and command not in workspace.task.verification.test_command
        suites[command] = run_suite(
            workspace,
            command,
            purpose="acceptance" if is_own else purpose,
            evidence=folder,
            canary=only is None and not request.lean,
            plain_tracebacks=request.lean,
            only=only,
            coverage_floor=request.coverage_floor,
            timeout=request.timeout,
        )
    seen = Observation(root=str(workspace.inside_root), builds=builds, suites=suites)
    tests = {*collected_files([seen]), *filter(names.language, request.tree.hidden)}
    rewritten = sorted(path for path in tests if _written_since(workspace.root / path, began))
    return seen.model_copy(update={"rewritten": tuple(rewritten)})


def _run(workspace: Workspace, command: str, purpose: Purpose, folder: Path) -> CommandResult:
    folder.mkdir(parents=True, exist_ok=True)
    stdout, stderr = folder / "stdout.txt", folder / "stderr.txt"
    timeout = workspace.task.verification.timeout
    finished = workspace.run(command, stdout=stdout, stderr=stderr, timeout=timeout, services=True)
    return finished.recorded(command, purpose, stdout, stderr)


def _written_since(path: Path, began_ns: int) -> bool:
    # The change time, unlike the content or the modification time, cannot be put back.
    try:
        return not path.is_dir() and path.lstat().st_ctime_ns > began_ns
    except OSError:
        return False  # a deleted file is caught anyway, since its tests go missing
