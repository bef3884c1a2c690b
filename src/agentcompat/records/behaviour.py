"""How a candidate's patch differs from the baseline's, beyond pass and fail. Evidence, never proof."""

from agentcompat.records.base import Record, Text


class ProbeDifference(Record):
    command: Text
    baseline: Text
    candidate: Text


class Overlap(Record):
    both: tuple[Text, ...] = ()
    only_baseline: tuple[Text, ...] = ()
    only_candidate: tuple[Text, ...] = ()


class Behaviour(Record):
    task: Text
    attempt: int
    baseline: Text
    candidate: Text
    failing_tests: Overlap = Overlap()
    baseline_tests_failing_on_candidate: tuple[Text, ...] | None = None
    """Of the tests that the baseline wrote. None where it wrote none."""
    candidate_tests_failing_on_baseline: tuple[Text, ...] | None = None
    probes: tuple[ProbeDifference, ...] = ()
    files: Overlap = Overlap()
    dependencies: Overlap = Overlap()
