"""Report each of pytest's results, and run the canary when the tests are over. For pytest 4.6 and later."""
# ruff: noqa: PTH118

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pluggy import HookimplMarker

load = globals()["load"]
reporting = load("report")
hookimpl = HookimplMarker("pytest")

# Hooks that report, count or select tests. For the canary only the project's own implementations run, and no
# plugin's.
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
    reporting.withdraw("PYTEST_ADDOPTS")


@hookimpl(hookwrapper=True)
def pytest_cmdline_parse() -> Iterator[None]:
    outcome: Any = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if isinstance(error, Exception) and reporting.wanted():
        report = reporting.Report("pytest")
        if type(error).__name__ == "ConftestImportFailure":
            report.emit("load_error", file=str(vars(error)["path"]), message=str(error))
        else:
            report.emit("refusal", message=str(error).strip().partition(": error: ")[2] or str(error))
        report.end(stopped_early=True)


@hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not reporting.wanted() or config.option.collectonly:
        return
    vars(config.option).update(maxfail=0, continue_on_collection_errors=True, stepwise=False)
    if reporting.SETTINGS["plain_tracebacks"]:
        config.option.tbstyle = "native"  # pytest's own style parses a source file again for each failure
    coverage = config.pluginmanager.get_plugin("_cov")
    dropped = reporting.SETTINGS["drops_floor"]
    invocation = getattr(config, "invocation_params", None)  # since pytest 5.1
    is_asked_for = "--cov" in " ".join(map(str, invocation.args if invocation else sys.argv))
    if coverage and (dropped == "any" or (dropped == "configured" and not is_asked_for)):
        coverage.options.cov_fail_under = 0  # the project's floor is for its whole suite
    reporting.watch_skips(sys.modules["_pytest.outcomes"].Skipped)
    config.pluginmanager.register(PytestRecorder(config))


class PytestRecorder:
    """Under xdist the controller reports the results, and each worker a canary."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.is_worker = hasattr(config, "workerinput")
        self.report = reporting.Report("pytest")
        self.passing: set[str] = set()
        self.retried: set[str] = set()
        self.finished: set[str] = set()
        self.last_run: str | None = None
        self.canary_outcomes: list[str] | None = None
        self.stopped_early = False
        self.failures = 0
        self.files: dict[str, str] = {}

    @hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        self.stopped_early = True  # until the last test is over
        if not self.config.pluginmanager.has_plugin("dsession"):  # whose workers need the hooks
            self.report.withdraw_hooks()
        yield

    @hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        pytest: Any = sys.modules["pytest"]
        only = reporting.SETTINGS["only"]
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        file = self.files[collector.nodeid] = path_of(collector)
        if only is not None and reporting.relative(file) not in only and "::" not in str(self.config.args):
            return sys.modules["_pytest.reports"].CollectReport(collector.nodeid, "passed", None, [])
        if type(collector) is pytest.Module:
            self.report.emit("test_file", file=file)
        return None

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: Any) -> None:
        if reporting.SETTINGS["only"] is not None and self.canary_outcomes is None:
            tests = [(path_of(item), item.nodeid.partition("::")[2].partition("[")[0]) for item in items]
            items[:] = itertools.compress(items, reporting.chosen(tests))

    @hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        # On the report, which is all that xdist's workers send.
        outcome.get_result().observed = {
            "failed_at": reporting.failed_at(call.excinfo and call.excinfo.tb, path_of(item)),
            "skipped_by": reporting.skipped_by(),
            "is_function": isinstance(item, sys.modules["pytest"].Function),
        }

    def pytest_itemcollected(self, item: Any) -> None:
        # A node id loses its path when the file is outside pytest's root folder.
        self.files[item.nodeid] = path_of(item)

    def file(self, nodeid: str) -> str:
        return self.files.get(nodeid) or os.path.join(self.config.rootdir, nodeid.partition("::")[0])

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and not self.is_worker:
            self.failures += 1
            self.report.emit("load_error", file=self.file(report.nodeid), message=str(report.longrepr))
        elif report.skipped:
            fields = {"message": explain(report), "skipped_by": reporting.skipped_by()}
            self.report.emit("case", file=self.file(report.nodeid), status="skipped", **fields)

    @hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        expected_to_fail = hasattr(report, "wasxfail") or (report.failed and "[XPASS" in explain(report))
        if self.canary_outcomes is not None:
            self.canary_outcomes.append(report.outcome)
        elif report.outcome == "rerun":
            self.retried.add(report.nodeid)
            self.passing.discard(report.nodeid)
        elif report.failed:
            self.failures += 1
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
        line, observed = report.location[1], getattr(report, "observed", {})
        # One skipped subtest says nothing against the others, so it is a case of its own.
        subtest = "[subtest]" if status == "skipped" and hasattr(report, "context") else ""
        self.report.emit(
            "case",
            file=file,
            name=name + subtest,
            function=name.partition("[")[0],
            status=status,
            line=line + 1 if isinstance(line, int) and line >= 0 else None,
            message=explain(report),
            flaky=report.nodeid in self.retried,
            # Doctests, and what plugins make of any module, such as a linter's check.
            in_source=file.endswith(".py") and not observed.get("is_function", True),
            failed_at=observed.get("failed_at"),
            skipped_by=observed.get("skipped_by"),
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
        """Run the canary beside the last test that ran, under the same conftests.

        Returns the outcome of each phase.
        """
        neighbour = next((item for item in session.items if item.nodeid == self.last_run), None)
        item = make_canary(session, neighbour)
        item.fixturenames[:] = []  # the session's fixtures are gone, and may be slow to set up again
        self.canary_outcomes = []
        with out_of_sight(self.config.pluginmanager, selecting):
            self.config.hook.pytest_collection_modifyitems(session=session, config=self.config, items=[item])
            self.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        return self.canary_outcomes

    @hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if self.failures and session.exitstatus == 1 and not self.is_worker:
            reporting.forgive()
            if session.testsfailed <= self.failures:  # a coverage floor that is missed adds one
                session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self.report.end(self.stopped_early and not self.is_worker)


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def make_canary(session: Any, neighbour: Any) -> Any:
    """A function, or a `TestCase` method where that is what the project writes: pytest runs those differently."""
    pytest: Any = sys.modules["pytest"]
    name = f"test_{reporting.SETTINGS['canary']}"
    parent = (neighbour and neighbour.getparent(pytest.Module)) or session
    function = load("canary").make_function(name)
    if type(neighbour).__name__ != "TestCaseFunction" or parent is session:
        return make_node(pytest.Function, parent=parent, name=name, callobj=function)
    case = load("canary").make_case(name)
    setattr(case, name, lambda _: function())
    setattr(parent.obj, case.__name__, case)
    return next(iter(make_node(type(neighbour.parent), parent=parent, name=case.__name__).collect()))


def make_node(kind: Any, **fields: Any) -> Any:
    return getattr(kind, "from_parent", kind)(**fields)  # `from_parent` came with pytest 5.4


def explain(report: Any) -> str:
    if isinstance(report.longrepr, (tuple, list)):  # a skip: file, line, reason
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")


@contextmanager
def out_of_sight(plugins: Any, selecting: bool) -> Iterator[None]:
    """Hide the canary from the terminal, the user's reports, the count of failures and plugins that retry."""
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
