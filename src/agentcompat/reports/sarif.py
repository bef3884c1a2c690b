"""SARIF 2.1.0, with all that GitHub's code scanning requires beyond the schema."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from agentcompat import __version__
from agentcompat.analysis.result import Result
from agentcompat.common.digest import digest
from agentcompat.common.text import log_safe
from agentcompat.config.contract import DEFAULT_CONTRACT
from agentcompat.reports.annotations import Annotation, Rule, annotations
from agentcompat.reports.trial_text import ending, title

MOST_RESULTS = 5000  # all that GitHub shows

# What each check asks, and what to do when it fails.
RULES: dict[Rule, tuple[str, str]] = {
    "changes": ("An agent must change something.", "Read the agent's transcript to see why it stopped."),
    "tests": (
        "The start commit's tests must pass.",
        "Fix the code. If existing tests are meant to change, list them under `editable_tests`.",
    ),
    "build": ("The build must succeed.", "Run `build_command` on the patch, and fix what it reports."),
    "acceptance": ("The task's hidden tests must pass.", "Do all that the task's prompt asks."),
    "integrity": ("Test results must be genuine.", "Remove what alters the test runner or its results."),
    "rubric": ("The score must reach the rubric's pass mark.", "See the criteria in the HTML report."),
    "forbidden_paths": ("Forbidden paths must not change.", "Undo the change to this file."),
    "required_paths": ("Required paths must change.", "Change a file that matches each required glob."),
    "changed_files": ("The patch must stay within its budget of files.", "Make the patch smaller."),
    "forbidden_dependencies": ("Forbidden dependencies must not be used.", "Do without this package."),
    "dependency_drift": ("Dependencies may change only as the contract allows.", "Undo the change."),
    "audit": (
        "A task must fail untouched and pass with its solution, every time.",
        "Fix the task or drop it.",
    ),
    "fairness": ("A prompt should give all that the hidden tests demand.", "Add it to the prompt."),
    "leaks": ("A prompt should state the problem, not the fix.", "Take it out of the prompt."),
    "weak_tests": ("A task's tests should need all of its solution.", "Add a hidden test for this part."),
    "changed_expectation": (
        "A change to what an existing test expects needs review.",
        "If the change is meant, list the file under `editable_tests`.",
    ),
    "set_aside": (
        "Some failures do not count against the patch.",
        "Fix them, so that they can vouch for changes.",
    ),
    "unopened": (
        "A verdict says nothing of a file that no build or test opened.",
        "Add a test that uses it.",
    ),
}


def render(result: Result, path: Path) -> str:
    found = annotations(result)
    notes = [
        _note("error", f"{title(trial, numbered=False)} {ending(trial)}.")
        for trial in result.run.trials
        if not trial.has_verdict and not trial.needless
    ][:MOST_RESULTS]
    if len(found) > MOST_RESULTS:
        notes.append(_note("warning", f"Only {MOST_RESULTS:,} of {len(found):,} results are listed."))
    invocation = {
        "executionSuccessful": result.status != 2,
        "exitCode": result.status,
        "exitCodeDescription": log_safe(result.headline),
        "toolExecutionNotifications": notes,
    }
    run = {
        "tool": {"driver": {"name": "agentcompat", "version": __version__, "rules": list(map(_rule, RULES))}},
        "automationDetails": {"id": f"agentcompat/{result.run.plan.kind}/"},
        "invocations": [invocation],
        "results": list(map(_result, found[:MOST_RESULTS])),
        "properties": {"verdict": result.verdict, "run_id": result.run.plan.run_id},
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=1) + "\n"


def _rule(check: Rule) -> dict[str, Any]:
    demand, fix = RULES[check]
    return {
        "id": check,
        "shortDescription": {"text": demand},
        "fullDescription": {"text": f"{demand} This is agentcompat's `{check}` rule."},
        "help": {"text": fix},
    }


def _result(annotation: Annotation) -> dict[str, Any]:
    path = annotation.path or DEFAULT_CONTRACT  # a result with no location is not shown
    region = {"startLine": annotation.line, "startColumn": 1, "endLine": annotation.line, "endColumn": 2}
    return {
        "ruleId": annotation.check,
        "ruleIndex": list(RULES).index(annotation.check),
        "level": annotation.level,
        "message": _message(annotation.message or "Failed."),
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": quote(path)}, "region": region}}],
        # Without the line or the wording, so that an alert stays the same one from push to push.
        "partialFingerprints": {
            "primaryLocationLineHash": digest(annotation.check, annotation.subject, path)
        },
    }


def _note(level: str, text: str) -> dict[str, Any]:
    return {"level": level, "message": _message(text)}


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, {0} is a placeholder and [words](address) is a link."""
    return {"text": log_safe(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")}
