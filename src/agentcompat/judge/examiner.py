"""The loop of the judge's steps: protect, then collect and decide in turns, then explain."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.task import Task
from agentcompat.git.change import Change, change_from_patch
from agentcompat.judge.collect import Collector
from agentcompat.judge.decide import Decision, decide
from agentcompat.judge.dependencies.survey import DependencySurvey, survey_dependencies
from agentcompat.judge.explain import Explanation, explain, failed_tests
from agentcompat.judge.identity import KnownFailures
from agentcompat.judge.observations import Observation, Request, TreeSpec, collected_files
from agentcompat.judge.plan import JudgingPlan, hidden_start_request, make_plan, needs_setup, start_request
from agentcompat.judge.protection import Protection
from agentcompat.judge.source_tests import read_source
from agentcompat.judge.start_cache import StartCache
from agentcompat.judge.start_problems import (
    hidden_start_problems,
    is_to_fix_all,
    masking_failures,
    no_evidence,
    start_problems,
)
from agentcompat.records.verdict import Check, FailedTest
from agentcompat.sandbox.command import ServiceError
from agentcompat.workspace.prepared import PreparedTree


@dataclass(frozen=True)
class Examination:
    """What the judge makes of one patch's build and tests."""

    plan: JudgingPlan
    decision: Decision
    explanation: Explanation

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.explanation.checks if check.blocking and check.status == "fail"]

    @property
    def failures(self) -> list[FailedTest]:
        return failed_tests(self.decision)

    @property
    def complaint(self) -> str:
        return " ".join(check.message for check in self.failed_checks)


class Examiner:
    """Runs and judges the build and tests of one task's patches. Safe to share among threads."""

    def __init__(self, tree: PreparedTree) -> None:
        self.tree = tree
        self._task = tree.task
        self._cache = StartCache(tree)
        self._lock = threading.RLock()
        self._protection: Protection | None = None

    def collector(self, evidence: Path, *, side_by_side: bool = False) -> Collector:
        """Examinations that share a collector share its runs."""
        return Collector(self._cache, evidence, side_by_side=side_by_side)

    def start_runs(self, collector: Collector | None = None) -> list[Observation]:
        """The start commit's runs, without and with the hidden tests.

        Raises if no patch could be judged against them.
        """
        collector = collector or self.collector(Path())  # cacheable runs keep their output in the cache
        task = self._task
        with self._lock:
            seen = collector.collect(start_request(task), hidden_start_request(task))
            if self._protection is None:
                protection = Protection(task, self.tree.start.tree, collected_files(seen))
                if problem := next(self._start_problems(collector, protection, *seen), None):
                    if collector.forget_cached():  # never refuse on a cached result alone
                        return self.start_runs(collector)
                    raise self._refusal(problem)
                self._protection = protection
        return seen

    @property
    def protection(self) -> Protection:
        if self._protection is None:
            self.start_runs()
        assert self._protection is not None
        return self._protection

    def preflight(self) -> list[str]:
        """Raise if even a correct patch could not pass.

        For a task with no hidden tests or solution, return the tests that it is to fix.
        """
        with temporary_folder() as evidence:
            collector = self.collector(evidence)
            start, with_hidden = self.start_runs(collector)
            known = KnownFailures(self._task.verification.known_failures, start.suites.values())
            if is_to_fix_all(self._task, with_hidden, has_solution=self._solution is not None):
                return [name for name, file in _failures(start) if not known.lists(name, file)]
            if problem := self._masking_problem(start, known, collector):
                if collector.forget_cached():
                    return self.preflight()
                raise self._refusal(problem)
        return []

    def examine(
        self, change: Change, collector: Collector, survey: DependencySurvey, *, may_install: bool = True
    ) -> Examination:
        """`may_install` is false where the rules forbid the patch's dependencies."""
        task = self._task
        installs = may_install and needs_setup(task, change, survey)
        installed = {name.lower() for name in self.tree.environment().packages}
        added = [each.name for each in survey.changes if each.kind == "added" and each.direct]
        added = [name for name in added if name.lower() not in installed]
        if collector.side_by_side and not self._cache.has(start_request(task)):
            # File names nearly always identify the tests, so guess the plan and run it beside the start commit. A
            # wrong guess costs a run, and no more.
            guess = make_plan(
                task, change, Protection(task, self.tree.start.tree, {}), None, installs=installs
            )
            first_runs = _reusing_the_start(guess).first_runs
            collector.collect(start_request(task), hidden_start_request(task), *first_runs)

        def adjusted(plan: JudgingPlan) -> JudgingPlan:
            plan = replace(
                plan,
                solution=self._solution,
                may_install=may_install,
                uninstalled=() if task.sets_up or not may_install else added,
            )
            return _reusing_the_start(plan) if collector.side_by_side else plan

        while True:
            examination = self.conclude(task, change, collector, adjusted, installs=installs)
            if examination.decision.fault != "task" or not collector.forget_cached():
                return examination

    def conclude(
        self,
        task: Task,
        change: Change,
        collector: Collector,
        adjusted: Callable[[JudgingPlan], JudgingPlan],
        *,
        installs: bool,
    ) -> Examination:
        """Plan, then collect and decide until there is a decision.

        `task` may differ from the tree's in `known_failures` and `editable_tests`.
        """
        at_start = self.start_runs(collector)
        protection = self.protection
        if task is not self._task:
            protection = Protection(task, self.tree.start.tree, collected_files(at_start))
        plan = adjusted(make_plan(task, change, protection, None, installs=installs))
        # Only the runner knows which new files are tests, so plan again until it has seen all that is kept.
        seen: dict[Request, Observation] = {}
        while new := [each for each in plan.first_runs if each not in seen]:
            seen |= zip(new, collector.collect(*new), strict=True)
            if any(path not in change.before for path in change.paths):
                collected = collected_files(seen.values())
                plan = adjusted(make_plan(task, change, protection, collected, installs=installs))
        if not installs and _tests_an_old_build(plan, collector):
            return self.conclude(task, change, collector, adjusted, installs=True)
        runs = [run for each in at_start for run in each.suites.values()]
        merged = seen[plan.merged].cases().values() if plan.runs_merged else ()
        plan = replace(plan, source=read_source(task, change, runs, merged, plan.put_back))
        while isinstance(decision := decide(plan, collector.results), tuple):
            collector.collect(*decision)
        return Examination(plan, decision, explain(plan, decision, change))

    def remember(self, examination: Examination, collector: Collector) -> None:
        """Keep a passing change's results, since its tree may be the next change's start."""
        plan = examination.plan
        seen = collector.results.get(plan.merged)
        if (
            seen
            and plan.merged.tree.files
            and not (plan.merged.tree.installs or examination.decision.rulings)
        ):
            self._cache.keep_for_later(plan.merged, seen)

    @cached_property
    def _solution(self) -> TreeSpec | None:
        task = self._task
        with suppress(PatchError):  # `audit` reports that
            if task.solution:
                change = change_from_patch(self.tree.start, task.solution)
                installs = needs_setup(task, change, survey_dependencies(change, task.rules))
                return make_plan(task, change, self.protection, None, installs=installs).deciding.tree
        return None

    def _start_problems(
        self, collector: Collector, protection: Protection, start: Observation, with_hidden: Observation
    ) -> Iterator[str]:
        task = self._task
        if error := start.service_error or with_hidden.service_error:
            raise ServiceError("setup", error)
        yield from start_problems(task, start)
        unstarted = [command for command, run in start.suites.items() if run.could_not_start]
        if task.hidden_tests and (
            own := [each for each in unstarted if each not in task.acceptance_commands]
        ):
            yield from hidden_start_problems(
                task, *collector.collect(hidden_start_request(task, own)), runs_a_script=True
            )
        if task.acceptance_commands:
            runs_a_script = protection.runs_as_a_script(task.hidden_tests)
            yield from hidden_start_problems(task, with_hidden, runs_a_script=runs_a_script)

    def _masking_problem(self, start: Observation, known: KnownFailures, collector: Collector) -> str:
        """Describe failures at the start commit that would hide others and are not the task's to fix.

        Empty if there are none.
        """
        task = self._task
        unloaded, commands = masking_failures(task, start, known)
        if self._solution and (unloaded or commands):  # the task may be to fix them
            (solved,) = collector.collect(Request(self._solution, tuple(start.suites), "control"))
            unloaded, commands = masking_failures(task, solved, known)
        if not (unloaded or commands) or task.rules.tests_must_pass is False:
            return ""
        problem = no_evidence(
            unloaded, [start.suites[each] for each in commands], next(iter(unloaded.values()), "")
        )
        return problem + (
            " If the task is to mend it, give it a `solution` that does." if task.prompt else ""
        )

    def _refusal(self, problem: str) -> ConfigError:
        where = f"task {self._task.name!r}: " if self._task.prompt else ""
        return ConfigError(f"{where}at the start commit {self.tree.start.commit[:10]}, {problem}")


def _tests_an_old_build(plan: JudgingPlan, collector: Collector) -> bool:
    """Whether the tests ran against a stale build: `setup` reads a changed file that no test opened."""
    seen = collector.results[plan.deciding]
    if not (plan.may_install and seen.may_be_copied):
        return False
    (setup,) = collector.collect(Request(replace(plan.deciding.tree, installs=True), (), "setup"))
    return setup.is_blocked or not set(seen.unopened) <= set(setup.unopened)


def _reusing_the_start(plan: JudgingPlan) -> JudgingPlan:
    """If only tests changed, the deciding run is the start commit's own, so reuse that."""
    start = start_request(plan.task)
    return (
        replace(plan, deciding=start)
        if plan.put_back and replace(plan.deciding, cacheable=True) == start
        else plan
    )


def _failures(seen: Observation) -> Iterator[tuple[str, str | None]]:
    for command, run in seen.suites.items():
        yield from ((key, key) for key in run.load_errors)
        yield from ((case.id, case.file) for case in run.failed_cases)
        if run.other_steps_failed and not run.load_errors:
            yield command, None
