"""Report each of pytest's results, and run the canary when the tests are over. For pytest 6 and later."""
# ruff: noqa: PTH118

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pluggy import HookimplMarker

load = globals()["load"]
reporting = load("report")
hookimpl = HookimplMarker("pytest")

# Reporters, counters and selectors. Of these hooks the canary meets only the project's own.
PROJECT_ONLY = {
    "pytest_collection_modifyitems",
    "pytest_deselected",
    "pytest_exception_interact",
    "pytest_runtest_logfinish",
    "pytest_runtest_logreport",
    "pytest_runtest_logstart",
    "pytest_warning_recorded",
}


def install(config_module: Any) -> None:
    config_module.default_plugins += (__name__,)
    reporting.remove_option("PYTEST_ADDOPTS", reporting.SETTINGS["pytest_option"])


@hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Iterator[None]:
    outcome: Any = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure" and reporting.wanted():
        report = reporting.Report("pytest")
        report.emit("load_error", file=str(error.path), message=str(error))
        report.end(stopped_early=True)


@hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not reporting.wanted() or config.option.collectonly:
        return
    if reporting.SETTINGS["keep_going"]:
        vars(config.option).update(maxfail=0, continue_on_collection_errors=True, stepwise=False)
    config.pluginmanager.register(Recorder(config))


class Recorder:
    """Under xdist the controller reports the results, and each worker a canary."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.is_worker = hasattr(config, "workerinput")
        self.report = reporting.Report("pytest", f"xdist-{os.getppid()}" if self.is_worker else None)
        self.passing: set[str] = set()
        self.retried: set[str] = set()
        self.finished: set[str] = set()
        self.last_run: str | None = None
        self.canary_outcomes: list[str] | None = None
        self.stopped_early = False
        self.files: dict[str, str] = {}

    @hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        self.stopped_early = True  # until the last test is over
        if not self.config.pluginmanager.has_plugin("dsession"):  # whose workers need the hooks
            self.report.withdraw_hooks()
        yield

    def pytest_itemcollected(self, item: Any) -> None:
        # A node id loses its path when the file is outside pytest's root folder.
        self.files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)

    def file(self, nodeid: str) -> str:
        return self.files.get(nodeid) or os.path.join(self.config.rootdir, nodeid.partition("::")[0])

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self.is_worker:
            self.report.emit("load_error", file=self.file(report.nodeid), message=str(report.longrepr))
        elif report.skipped:
            self.report.emit("case", file=self.file(report.nodeid), status="skipped", message=explain(report))

    @hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        expected_to_fail = hasattr(report, "wasxfail") or (report.failed and "[XPASS" in explain(report))
        if self.canary_outcomes is not None:
            self.canary_outcomes.append(report.outcome)
        elif report.outcome == "rerun":
            self.retried.add(report.nodeid)
            self.passing.discard(report.nodeid)
        elif report.failed:
            self.record(report, "failed" if report.when == "call" else "error")
        elif report.skipped:
            self.record(report, "skipped")
        elif report.when == "call":
            self.passing.add(report.nodeid)
        elif report.when == "teardown" and report.nodeid in self.passing:
            self.record(report, "passed")
        if report.when == "call" and not report.skipped and not expected_to_fail:
            self.last_run = report.nodeid

    def record(self, report: Any, status: str) -> None:
        self.finished.add(report.nodeid)
        if self.is_worker:
            return
        file, name = self.file(report.nodeid), report.nodeid.partition("::")[2]
        _, line, title = report.location
        self.report.emit(
            "case",
            file=file,
            name=name,
            function=name.partition("[")[0],
            status=status,
            line=line + 1 if isinstance(line, int) and line >= 0 else None,
            message=explain(report),
            flaky=report.nodeid in self.retried,
            in_source=str(title).startswith("[doctest]") and file.endswith(".py"),
        )

    @hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        planned = {item.nodeid for item in getattr(session, "items", ())}  # none in xdist's controller
        outcome: Any = yield
        interrupted = bool(outcome.excinfo) and not 0 < session.testscollected <= len(self.finished)
        self.stopped_early = interrupted or not planned <= self.finished
        if not reporting.SETTINGS["canary"] or self.config.pluginmanager.has_plugin("dsession"):
            return
        with suppress(Exception):  # a hook that chokes on the canary must not end the project's run
            outcomes = self.run_canary(session, selecting=True)
            if self.passing and outcomes[:1] == ["skipped"]:  # the project runs only tests that it knows
                outcomes = self.run_canary(session, selecting=False)
            if outcomes:
                self.report.emit("canary", failed="failed" in outcomes)

    def run_canary(self, session: Any, selecting: bool) -> list[str]:
        """The outcome of each phase. It stands beside the last test that ran, under the same conftests."""
        neighbour = next((item for item in session.items if item.nodeid == self.last_run), None)
        item = make_canary(session, neighbour)
        item.fixturenames[:] = []  # the session's fixtures are gone, and may be slow to set up again
        self.canary_outcomes = []
        with out_of_sight(self.config.pluginmanager, selecting):
            self.config.hook.pytest_collection_modifyitems(session=session, config=self.config, items=[item])
            self.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        return self.canary_outcomes

    def pytest_unconfigure(self) -> None:
        self.report.end(self.stopped_early and not self.is_worker)


def make_canary(session: Any, neighbour: Any) -> Any:
    """A function, or a `TestCase` method where that is what the project writes: pytest runs those differently."""
    pytest: Any = sys.modules["pytest"]
    name = f"test_{reporting.SETTINGS['canary']}"
    parent = (neighbour and neighbour.getparent(pytest.Module)) or session
    function = load("canary").make_function(name)
    if type(neighbour).__name__ != "TestCaseFunction" or parent is session:
        return pytest.Function.from_parent(parent, name=name, callobj=function)
    case = load("canary").make_case(name)
    setattr(case, name, lambda _: function())
    setattr(parent.obj, case.__name__, case)
    return next(iter(type(neighbour.parent).from_parent(parent, name=case.__name__).collect()))


def explain(report: Any) -> str:
    if isinstance(report.longrepr, (tuple, list)):  # a skip: file, line, reason
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")


@contextmanager
def out_of_sight(plugins: Any, selecting: bool) -> Iterator[None]:
    """Keep what runs from the terminal, the user's reports, the count of failures and plugins that retry."""
    execute = plugins._inner_hookexec

    def filtered(hook: Any, methods: list[Any], *rest: Any) -> Any:
        name = getattr(hook, "name", hook)
        if not selecting and name in ("pytest_collection_modifyitems", "pytest_runtest_setup"):
            methods = [method for method in methods if is_builtin(method) and name == "pytest_runtest_setup"]
        elif name in PROJECT_ONLY:
            methods = [method for method in methods if not is_installed(method)]
        elif name == "pytest_runtest_protocol":
            methods = [method for method in methods if not replaces_protocol(method)]
        return execute(hook, methods, *rest)

    plugins._inner_hookexec = filtered
    try:
        yield
    finally:
        plugins._inner_hookexec = execute


def replaces_protocol(method: Any) -> bool:
    is_wrapper = method.hookwrapper or getattr(method, "wrapper", False)
    return is_installed(method) and not is_builtin(method) and not is_wrapper


def is_builtin(method: Any) -> bool:
    return str(method.function.__module__).startswith("_pytest.")


def is_installed(method: Any) -> bool:
    file = getattr(getattr(method.function, "__code__", None), "co_filename", "")
    is_xdist_worker = method.function.__module__ == "__channelexec__"
    return is_builtin(method) or is_xdist_worker or "/site-packages/" in file or "/dist-packages/" in file
