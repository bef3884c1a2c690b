"""How a candidate's patch differs from the baseline's, beyond pass and fail. Evidence, never proof."""

from pydantic import Field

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
    failing_tests: Overlap = Field(default_factory=Overlap)
    baseline_tests_failing_on_candidate: tuple[Text, ...] | None = None
    """The baseline's new tests that fail on the candidate's code. None where it wrote none."""
    candidate_tests_failing_on_baseline: tuple[Text, ...] | None = None
    probes: tuple[ProbeDifference, ...] = ()
    files: Overlap = Field(default_factory=Overlap)
    dependencies: Overlap = Field(default_factory=Overlap)
