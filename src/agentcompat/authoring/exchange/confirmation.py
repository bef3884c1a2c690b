"""Run an imported task, to see that it requires what its SWE-bench instance requires."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agentcompat.authoring.exchange.swe_bench import Instance, is_listed
from agentcompat.authoring.strict_judge import StrictJudge
from agentcompat.common.errors import ConfigError
from agentcompat.common.temporary import temporary_folder
from agentcompat.common.text import counted, listed
from agentcompat.config.rules import added_up
from agentcompat.config.task import Task
from agentcompat.ecosystems.python.logged_names import docstring_names
from agentcompat.ecosystems.results import Case
from agentcompat.git.change import Change
from agentcompat.judge.dependencies.formats import is_dependency_file
from agentcompat.judge.examiner import Examination
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.prepared import prepare


class RefusedError(Exception):
    """A converted task would give wrong verdicts."""


def confirmed(task: Task, instance: Instance, gold: Change, sandbox: Sandbox) -> tuple[Task, str]:
    """The gold patch must pass and the start commit fail. Gives the task as it worked, and what to say of it."""
    if not gold.paths:
        raise ConfigError("it has no `patch` to try; import it untried with --no-verify")
    tree = prepare(task, gold.start, sandbox)
    with temporary_folder() as evidence:
        judge = StrictJudge(tree, Path(evidence))
        examined = judge.examine(task, gold)
        if examined.failed_checks:  # the gold patch may need its own edits to tests or their helpers
            edited = tuple(path for path in examined.plan.put_back if not is_dependency_file(path))
            task = replace(task, editable_tests=added_up(task.editable_tests, edited))
            examined = judge.examine(task, gold)
        with_gold = judge.collector.results[examined.plan.deciding]
        if slow := next((each for each in with_gold.results if each.timed_out), None):
            raise RefusedError(
                f"with the gold patch, `{slow.command}` {slow.ending}; raise `verification.timeout`"
            )
        cases = with_gold.cases()
        instance = _with_our_ids(instance, cases.values(), task, gold)
        _require_passes(instance, examined, cases)
        before = judge.examiner.start_runs(judge.collector)[-1].cases()
        failed_before = [test for test, case in before.items() if case.failed]
        # SWE-bench does not ask for a test that neither list has, and the prompt may not describe it.
        unasked = [
            test
            for test in failed_before
            if not is_listed(test, instance.fail_to_pass + instance.pass_to_pass)
        ]
        failing = sorted({*unasked, *(failure.id for failure in examined.failures)})
        known = {"known_failures": added_up(task.verification.known_failures, tuple(failing))}
        task = replace(task, verification=task.verification.model_copy(update=known))
        if (examined := judge.examine(task, gold)).failed_checks:
            raise RefusedError(f"the gold patch fails: {examined.complaint}")
        is_seen_to_fail = any(is_listed(test, instance.fail_to_pass) for test in failed_before)
        if not (is_seen_to_fail or judge.examine_hidden(task, Change(gold.start, {})).failed_checks):
            raise RefusedError("its tests pass without the gold patch, so any patch would pass")
    expected = [test for test in failing if is_listed(test, instance.pass_to_pass)]
    detail = counted(len(failing), "known failure") if failing else ""
    detail += f", of which PASS_TO_PASS lists {listed(expected, 3)}" if expected else ""
    return replace(task, install=tree.installed()), detail


def _with_our_ids(instance: Instance, cases: Iterable[Case], task: Task, gold: Change) -> Instance:
    """SWE-bench's lists come from logs, which may name a test by its docstring. Translate those names to ours."""
    files = {case.file for case in cases if case.file}
    sources = {**gold.after.files(files), **task.hidden_tests}
    named: dict[str, list[str]] = {}
    for path, file in sources.items():
        for text, test in docstring_names(path, file.content if file else b""):
            named.setdefault(text, []).append(test)
    lists = {"fail_to_pass": instance.fail_to_pass, "pass_to_pass": instance.pass_to_pass}
    return instance.model_copy(
        update={
            key: tuple(test for each in names for test in named.get(each, [each]))
            for key, names in lists.items()
        }
    )


def _require_passes(instance: Instance, examined: Examination, cases: dict[str, Case]) -> None:
    for failure in examined.failures:
        if is_listed(failure.id, instance.fail_to_pass):
            said = failure.message.strip().rpartition("\n")[2][:200]
            raise RefusedError(f"{failure.id} does not pass with the gold patch ({said}); see to `install`")
    for name in instance.fail_to_pass if cases else ():  # an exit status alone names no test
        found = [case for test, case in cases.items() if is_listed(test, [name])]
        if not found:
            raise RefusedError(
                f"{name} is in FAIL_TO_PASS, but no test of that name ran; check the test command"
            )
        if not any(case.passed for case in found):
            raise RefusedError(f"{found[0].id} is skipped with the gold patch ({found[0].message[:200]})")
