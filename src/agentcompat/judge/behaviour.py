"""Set a candidate's patch beside the baseline's: evidence of difference, never proof of equivalence."""

from collections.abc import Iterable
from pathlib import Path

from agentcompat.git.change import Change, change_from_patch
from agentcompat.judge.judge import Judge
from agentcompat.judge.observations import Observation, Request, TreeSpec
from agentcompat.records.behaviour import Behaviour, Overlap, ProbeDifference
from agentcompat.records.trial import Trial

_MOST_PROBE_CHARACTERS = 2000


def compare_behaviour(judge: Judge, baseline: Trial, candidate: Trial, evidence: Path) -> Behaviour:
    """Compare two trials' patches. Nothing is run unless the task has probes or one of them changed tests."""
    stored = Behaviour(
        task=candidate.task,
        attempt=candidate.attempt,
        baseline=baseline.agent or "",
        candidate=candidate.agent or "",
        failing_tests=_overlap(_failing(baseline), _failing(candidate)),
        files=_overlap(baseline.changed_files, candidate.changed_files),
        dependencies=_overlap(_dependencies(baseline), _dependencies(candidate)),
    )
    wrote_tests = any(trial.tests and trial.tests.left_out for trial in (baseline, candidate))
    if not (baseline.patch and candidate.patch and (judge.task.probes or wrote_tests)):
        return stored
    first = _PatchUnderTest(judge, baseline, baseline.patch, evidence / "baseline")
    second = _PatchUnderTest(judge, candidate, candidate.patch, evidence / "candidate")
    probes = [
        ProbeDifference(command=command, **_from_the_difference(theirs, ours))
        for command, theirs, ours in zip(judge.task.probes, first.probe(), second.probe(), strict=True)
        if theirs != ours
    ]
    return stored.model_copy(
        update={
            "baseline_tests_failing_on_candidate": second.fails_tests_of(first),
            "candidate_tests_failing_on_baseline": first.fails_tests_of(second),
            "probes": tuple(probes),
        }
    )


class _PatchUnderTest:
    def __init__(self, judge: Judge, trial: Trial, patch: Path, evidence: Path) -> None:
        self._judge = judge
        self.trial = trial
        self.change: Change = change_from_patch(judge.start, patch.read_bytes())
        self.tests = trial.tests.left_out if trial.tests else ()
        self._installs = any(result.purpose == "setup" for result in trial.commands)
        self._collector = judge.examiner.collector(evidence)

    def probe(self) -> list[str]:
        if not (probes := self._judge.task.probes):
            return []
        tree = TreeSpec(self.change.files(), installs=self._installs)
        (seen,) = self._collector.collect(Request(tree, probes, "probe", has_tests=False))
        if seen.is_blocked:
            return ["[could not be run]"] * len(probes)
        return [
            result.stdout.read_text(errors="backslashreplace").replace(seen.root, ".")
            + ("" if result.succeeded else "[timed out]" if result.timed_out else f"[{result.ending}]")
            for result in (seen.suites[command].result for command in probes)
        ]

    def fails_tests_of(self, other: "_PatchUnderTest") -> tuple[str, ...] | None:
        """The other side's tests that this side's code fails, beyond what it failed already."""
        commands = self._judge.task.verification.test_command
        if not other.tests or not commands:
            return None
        own = self._judge.examiner.protection.put_back(
            self.change, dict.fromkeys(self.tests, True)
        ).everything
        tree = TreeSpec(
            {**self.change.files(), **own, **other.change.files(other.tests)}, installs=self._installs
        )
        (seen,) = self._collector.collect(Request(tree, commands, "tests_as_patched"))
        known = {*_failing(self.trial), *_failing(other.trial)}
        for trial in (self.trial, other.trial):
            known.update((*trial.tests.flaky, *trial.tests.already_failing) if trial.tests else ())
        return tuple(sorted(set(_failures(seen)) - known))


def _failures(seen: Observation) -> Iterable[str]:
    for command, run in seen.suites.items():
        yield from (case.id for case in run.failed_cases)
        yield from run.load_errors
        if not run.runners and not run.result.succeeded:
            yield command


def _from_the_difference(baseline: str, candidate: str) -> dict[str, str]:
    """The two outputs, cut to the part around their first difference."""
    same = next(
        (at for at, (one, other) in enumerate(zip(baseline, candidate, strict=False)) if one != other), None
    )
    same = min(len(baseline), len(candidate)) if same is None else same
    begin = max(0, same - _MOST_PROBE_CHARACTERS // 2)
    shown = slice(begin, begin + _MOST_PROBE_CHARACTERS)
    return {"baseline": baseline[shown], "candidate": candidate[shown]}


def _failing(trial: Trial) -> list[str]:
    return [failure.id for failure in trial.tests.failures] if trial.tests else []


def _dependencies(trial: Trial) -> list[str]:
    return [f"{change.name} ({change.kind})" for change in trial.dependency_changes]


def _overlap(baseline: Iterable[str], candidate: Iterable[str]) -> Overlap:
    theirs, ours = set(baseline), set(candidate)
    return Overlap(
        both=tuple(sorted(theirs & ours)),
        only_baseline=tuple(sorted(theirs - ours)),
        only_candidate=tuple(sorted(ours - theirs)),
    )
