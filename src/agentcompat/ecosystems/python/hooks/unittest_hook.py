"""Observe the outermost `TestSuite.run`, which every unittest-based runner goes through."""

from __future__ import annotations

import re
import sys
import traceback
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

load = globals()["load"]
OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "error",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}


def install(unittest: Any) -> None:
    run = unittest.TestSuite.run
    import_module = unittest.TestLoader._get_module_from_name
    discovered: list[str] = []

    def noting_import(loader: Any, name: str) -> Any:
        module = import_module(loader, name)
        discovered.append(str(getattr(module, "__file__", "")))
        return module

    def observed_run(suite: Any, result: Any, *arguments: Any, **options: Any) -> Any:
        reporting = load("report")
        if not reporting.wanted():
            return run(suite, result, *arguments, **options)
        report = reporting.Report("unittest", dotted=True)
        for file in discovered:
            if not file.endswith("__init__.py"):
                report.emit("test_file", file=file)
        if reporting.SETTINGS["only"] is not None:
            keep_chosen(suite, reporting)
        report.withdraw_hooks()
        result.failfast = False
        recorder = UnittestRecorder(report, [(test.id(), describe(test)) for test in flattened(suite)])
        for method, status in OUTCOMES.items():
            if hasattr(result, method):
                setattr(result, method, recorder.spy(getattr(result, method), status))
        returned = run(suite, result, *arguments, **options)
        recorder.finished = True
        name = reporting.SETTINGS["canary"]
        if name:
            report.emit("canary", failed=load("canary").fails_under_unittest(f"test_{name}"))
        report.end(stopped_early=bool(recorder.unreported))
        if recorder.failed:
            forgive_at_exit(reporting)
        return returned

    unittest.TestSuite.run = observed_run
    unittest.TestLoader._get_module_from_name = noting_import
    load("report").watch_skips(unittest.SkipTest)


def forgive_at_exit(reporting: Any) -> None:
    leave = sys.exit

    def leave_with_zero(_: object = None) -> Any:
        reporting.forgive()
        leave(0)

    vars(sys)["exit"] = leave_with_zero


def keep_chosen(suite: Any, reporting: Any) -> None:
    """Drop the tests that were not selected.

    Placeholders for modules that failed to load, and tests with no file, stay.
    """
    tests = flattened(suite)
    described = [describe(test) for test in tests]
    chosen = reporting.chosen([(each.get("file"), each["name"]) for each in described])
    dropped = {
        id(test)
        for test, fields, wanted in zip(tests, described, chosen)  # noqa: B905
        if not wanted and reporting.is_own(fields.get("file") or "")
    }
    pending = [suite]
    while pending:
        part = pending.pop()
        part._tests = [each for each in part._tests if id(each) not in dropped]
        pending += [each for each in part._tests if hasattr(each, "_tests")]


class UnittestRecorder:
    def __init__(self, report: Any, planned: list[tuple[str, dict[str, Any]]]) -> None:
        self.report = report
        self.planned = planned
        self.unreported = {name for name, _ in planned}
        self.finished = self.failed = False

    def spy(self, method: Any, status: str) -> Any:
        def record(test: Any, *details: Any) -> Any:
            passing_subtest = len(details) == 2 and details[1] is None
            if not self.finished and not passing_subtest:
                self.record(test, status, details[-1] if details else "")
            return method(test, *details)

        return record

    def record(self, test: Any, status: str, detail: Any) -> None:
        kind, message, reporting = type(test).__name__, explain(detail), load("report")
        skipped_by = reporting.skipped_by() if status == "skipped" else None
        self.failed |= status in ("failed", "error")
        test = test.test_case if kind == "_SubTest" else test
        self.unreported.discard(test.id())
        if kind == "_FailedTest":
            self.report.emit("load_error", file=module_file(test._testMethodName), message=message)
        elif kind == "_ErrorHolder":
            self.record_fixture(test.description, status, message)
        elif kind == "ModuleSkipped":
            file = module_file(test._testMethodName)
            self.report.emit("case", file=file, status=status, message=message, skipped_by=skipped_by)
        else:
            fields = describe(test)
            if kind == "_SubTest" and status == "skipped":
                # A skipped subtest does not fail the others, but unittest then reports no outcome for their test.
                self.report.emit("case", **fields, status="passed")
                fields.update(function=fields["name"], name=fields["name"] + "[subtest]")
            if isinstance(detail, tuple):
                fields["failed_at"] = reporting.failed_at(detail[2], fields.get("file"))
            self.report.emit("case", **fields, status=status, message=message, skipped_by=skipped_by)

    def record_fixture(self, description: str, status: str, message: str) -> None:
        """What happens in `setUpClass (module.Class)` and the like happens to all the tests under it."""
        scope = re.sub(r".*\((.*)\)", r"\1.", description)
        for name, fields in self.planned:
            if name.startswith(scope):
                self.unreported.discard(name)
                self.report.emit("case", **fields, status=status, message=message)


def flattened(suite: Any) -> list[Any]:
    if hasattr(suite, "id"):
        return [suite]
    return [test for part in getattr(suite, "_tests", ()) for test in flattened(part)]


def describe(test: Any) -> dict[str, Any]:
    doctest = getattr(test, "_dt_test", None)
    if doctest:
        name = doctest.name.replace(f"{doctest.globs.get('__name__')}.", "", 1)
        return {"file": doctest.filename, "name": name, "in_source": str(doctest.filename).endswith(".py")}
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    if not test.id().startswith(f"{module}."):
        return {"name": test.id()}
    code = getattr(getattr(type(test), getattr(test, "_testMethodName", ""), None), "__code__", None)
    line = code.co_firstlineno if code and code.co_filename == file else None
    return {"file": file, "name": test.id()[len(module) + 1 :], "line": line}


def module_file(name: str) -> str:
    from importlib.util import find_spec

    with suppress(ImportError, ValueError, SyntaxError):
        if "." not in name or name.rpartition(".")[0] in sys.modules:  # import nothing again
            return getattr(find_spec(name), "origin", None) or name
    return name


def explain(detail: Any) -> str:
    if isinstance(detail, tuple):
        return "".join(traceback.format_exception_only(detail[0], detail[1]))
    return str(detail)
