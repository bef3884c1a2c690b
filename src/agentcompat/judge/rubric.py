"""Score a patch against a rubric."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from agentcompat.common.text import listed
from agentcompat.config.rubric import Criterion, Diagnosis, FileAssertion, Rubric
from agentcompat.git.change import Change
from agentcompat.git.log import commits_seen
from agentcompat.git.start import Start
from agentcompat.judge.diagnosis import Finding, guilty_commit, names_commit, names_file
from agentcompat.judge.tool_criteria import examine_tool_calls
from agentcompat.records.verdict import Check, CommandResult, CriterionResult, RubricResult, Status


def preflight_rubric(rubric: Rubric, start: Start) -> None:
    """Raise ConfigError for a guilty commit that the history lacks, before any agent is paid to name it."""
    for criterion in rubric.criteria:
        if criterion.diagnosis and criterion.diagnosis.commit:
            guilty_commit(criterion.diagnosis.commit, commits_seen(start))


def score_rubric(
    rubric: Rubric,
    *,
    checks: Sequence[Check],
    change: Change,
    final_message: str | None,
    run_command: Callable[[str], CommandResult],
    transcript: Path | None = None,
) -> RubricResult:
    """`final_message` is None where nobody could give one, and blank where an agent said nothing.

    With None, diagnoses are left out of the score, so that a correct patch judged by `check` loses nothing.
    So are tool calls, with no `transcript`. Any other criterion that did not run earns nothing.
    """
    results, scored = [], []
    for criterion in rubric.criteria:
        if criterion.reads_transcript:
            status, evidence = examine_tool_calls(criterion, transcript, changed=bool(change.paths))
        else:
            status, evidence = _examine(criterion, checks, change, final_message, run_command)
        result = CriterionResult(
            id=criterion.id,
            description=criterion.description,
            weight=criterion.weight,
            required=criterion.required,
            status=status,
            evidence=evidence,
        )
        results.append(result)
        no_agent = (criterion.diagnosis and final_message is None) or (
            criterion.reads_transcript and not transcript
        )
        if not no_agent:
            scored.append(result)
    possible = sum(result.weight for result in scored)
    earned = sum(result.weight for result in scored if result.status == "pass")
    score = round(earned / possible, 12) if possible else 0.0  # so that 0.1 + 0.6 reaches a mark of 0.7
    enough = not possible or score >= round(rubric.pass_mark, 12)
    passed = enough and all(result.status == "pass" for result in scored if result.required)
    return RubricResult(score=score, passed=passed, pass_mark=rubric.pass_mark, criteria=tuple(results))


def rubric_check(result: RubricResult) -> Check:
    if result.passed and all(criterion.status == "not_run" for criterion in result.criteria):
        return Check(id="rubric", status="not_run", message="no criterion could be scored")
    message = f"scored {result.score * 100:.4g}%; the pass mark is {result.pass_mark * 100:.4g}%"
    for status, words in (("fail", "not met"), ("not_run", "not run")):
        if names := [
            f"{criterion.id} (required)" if criterion.required else criterion.id
            for criterion in result.criteria
            if criterion.status == status
        ]:
            message += f"; {words}: {listed(names)}"
    return Check(id="rubric", status="pass" if result.passed else "fail", message=message)


def _examine(
    criterion: Criterion,
    checks: Sequence[Check],
    change: Change,
    final_message: str | None,
    run_command: Callable[[str], CommandResult],
) -> tuple[Status, str]:
    if criterion.command:
        holds, evidence = _command(run_command(criterion.command))
    elif criterion.file:
        holds, evidence = _file(criterion.file, change)
    elif criterion.diagnosis:
        if final_message is None:
            return "not_run", "there is no final message, so this is left out of the score"
        if not final_message.strip():
            return "not_run", "the agent gave no final message, so this earns nothing"
        holds, evidence = _diagnosis(criterion.diagnosis, final_message, change)
    else:
        found = [check for check in checks if check.id == criterion.check]
        if not found:
            return "not_run", f"the {criterion.check} check did not run, so this earns nothing"
        worst = min(found, key=lambda check: ("fail", "not_run", "pass").index(check.status))
        return worst.status, worst.message
    return "pass" if holds else "fail", evidence


def _command(result: CommandResult) -> Finding:
    return result.succeeded, f"`{result.command}` {result.ending}"


def _file(assertion: FileAssertion, change: Change) -> Finding:
    findings = list(_file_findings(assertion, change))
    broken = [evidence for holds, evidence in findings if not holds]
    return not broken, f"{assertion.path} {'; '.join(broken or [evidence for _, evidence in findings])}"


def _file_findings(assertion: FileAssertion, change: Change) -> Iterator[Finding]:
    if assertion.changed is not None:
        changed = assertion.path in change.paths
        yield changed == assertion.changed, "is changed" if changed else "is not changed"
        if assertion.exists is None and not assertion.reads_content:
            return
    file = change.after.get(assertion.path)
    yield (file is not None) == (assertion.exists is not False), "exists" if file else "does not exist"
    if file is None:
        return
    text = file.content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    for wanted, phrases in ((True, assertion.contains), (False, assertion.lacks)):
        for phrase in phrases:
            yield (phrase in text) == wanted, f"{'contains' if phrase in text else 'lacks'} {phrase!r}"
    for pattern in assertion.matches:
        found = re.search(pattern, text, re.MULTILINE) is not None
        yield found, f"{'matches' if found else 'does not match'} {pattern!r}"


def _diagnosis(diagnosis: Diagnosis, message: str, change: Change) -> Finding:
    findings = []
    if diagnosis.commit:
        findings.append(names_commit(diagnosis, message, commits_seen(change.start)))
    if diagnosis.files:
        findings.append(names_file(diagnosis, message, change.before.paths()))
    return any(holds for holds, _ in findings), f"the final message {'; '.join(why for _, why in findings)}"
