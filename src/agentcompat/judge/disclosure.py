"""What may be told to the author of a patch, who must learn nothing of hidden tests or rubric answers."""

from typing import TypeVar

from agentcompat.records.verdict import Check, Findings

Judged = TypeVar("Judged", bound=Findings)

_WORDS = {"pass": "Passed.", "fail": "Failed.", "not_run": "Not run."}
# Patched code runs beside the hidden tests, and can copy them into any message, test name or output.
_BESIDE_HIDDEN_TESTS = ("tests", "build", "integrity", "acceptance")


def visible(findings: Judged) -> Judged:
    """Keeps each check's status and the rubric's score. Keeps details only where nothing hidden was in reach."""
    has_hidden_tests = any(check.id == "acceptance" for check in findings.checks)
    withheld = ("rubric", *(_BESIDE_HIDDEN_TESTS if has_hidden_tests else ()))
    return findings.model_copy(
        update={
            "checks": tuple(
                _status_only(check) if check.id in withheld else check for check in findings.checks
            ),
            "commands": (),
            "tests": None if has_hidden_tests else findings.tests,
            "rubric": findings.rubric and findings.rubric.model_copy(update={"criteria": ()}),
        }
    )


def _status_only(check: Check) -> Check:
    return Check(id=check.id, status=check.status, blocking=check.blocking, message=_WORDS[check.status])
