"""Judge a pull request or run the agents, and publish the result."""

import os
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from agentcompat.action import runner
from agentcompat.action.approval import approval
from agentcompat.action.checkout import at_base, changed_globs
from agentcompat.action.inputs import Inputs, Pull, WorkflowEvent, read_event, take_inputs
from agentcompat.analysis.result import Result, analyse
from agentcompat.api import checking, running, stored_runs
from agentcompat.cli.progress_lines import Lines
from agentcompat.common.cache import remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.files import cache_folder
from agentcompat.forge.client import GITHUB_API, Forge
from agentcompat.forge.transport import ForgeError
from agentcompat.records.run import Run, Selection
from agentcompat.reports import markdown
from agentcompat.reports.annotations import annotations
from agentcompat.reports.formats import write_history, write_result
from agentcompat.reports.public import WITHHELD, public
from agentcompat.reports.terminal import print_result
from agentcompat.runs.store import read_run

FILES = {
    "html": "report.html",
    "json": "result.json",
    "junit": "junit.xml",
    "sarif": "result.sarif",
    "markdown": "summary.md",
    "csv": "trials.csv",
}


def main() -> int:
    """The exit status is the verdict's. A comment that cannot be posted does not change it."""
    try:
        inputs = take_inputs()
        event = read_event(inputs)
        address = os.environ.get("GITHUB_API_URL") or GITHUB_API
        with Forge(address, inputs.token) if inputs.token else nullcontext() as forge:
            status, summary = _judge(inputs, event, forge)
            if forge and inputs.comment == "true" and event.pull_request:
                _comment(forge, inputs, event.pull_request, summary)
    except (AgentcompatError, OSError) as error:
        status, summary = _failure(error)
    # The workflow saves the cache next, and these working copies would only multiply its size.
    for workspaces in cache_folder().glob("workspaces/*/slots"):
        remove(workspaces)
    runner.add_summary(summary)
    runner.set_output("verdict", ("PASS", "FAIL", "ERROR")[status])
    return status


def _judge(inputs: Inputs, event: WorkflowEvent, forge: Forge | None) -> tuple[int, str]:
    """Return the exit status and a summary. Errors get a summary too, so that an earlier pass is always replaced."""
    folder, pull = Path(os.environ["AGENTCOMPAT_REPORTS"]), event.pull_request
    try:
        if inputs.command == "check" and pull:
            with at_base(pull):
                result = _check(inputs, event, pull, forge, folder)
        else:
            result = _run(inputs, folder)
    except (AgentcompatError, OSError) as error:
        return _failure(error)
    return result.status, markdown.comment(result)


def _check(inputs: Inputs, event: WorkflowEvent, pull: Pull, forge: Forge | None, folder: Path) -> Result:
    allowed, notice = approval(event, pull, inputs.label, forge, os.environ["GITHUB_REPOSITORY"])
    run = checking.check(
        inputs.contract,
        task=inputs.task,
        base=pull.base.sha,
        head=pull.head.sha,
        editable_tests=changed_globs(pull) if allowed else (),
        sandbox=inputs.sandbox,
    )
    if inputs.label and not notice and _rests_on_test_edits(run):
        notice = (
            f"A maintainer can allow this commit's edits to existing tests with the label `{inputs.label}`."
        )
    # The author can read the log and the artifact as well as the comment.
    result = public(analyse(run))
    if WITHHELD not in result.notices:
        result = analyse(_copied(run, folder))
    result = replace(result, notices=(*result.notices, notice) if notice else result.notices)
    _publish(result, folder)
    runner.annotate(annotations(result))
    return result


def _rests_on_test_edits(run: Run) -> bool:
    return any("editable_tests" in check.message for check in run.trials[0].failed_checks)


def _run(inputs: Inputs, folder: Path) -> Result:
    selection = Selection(tasks=(inputs.task,) if inputs.task else ())
    options = running.RunOptions(sandbox=inputs.sandbox, max_cost=inputs.max_cost, selection=selection)
    run = running.run(running.load_for_run(inputs.contract, options), options, Lines())
    history = stored_runs.history(contract=inputs.contract)
    write_history("html", history, folder / "history.html")
    regressions = [
        each for agent in history.agents for each in agent.regressions if each.run_id == run.plan.run_id
    ]
    result = analyse(_copied(run, folder))
    result = replace(result, notices=(*result.notices, *(each.explanation for each in regressions)))
    _publish(result, folder)
    # Agents' patches are in no file of the checkout, so there is no line to annotate.
    runner.say("error" if result.status else "note", result.headline, title=f"agentcompat {result.verdict}")
    return result


def _copied(run: Run, folder: Path) -> Run:
    """Copy the run next to the report, so that its links work in the downloaded artifact."""
    return read_run(shutil.copytree(run.folder, folder / "run", symlinks=True))


def _publish(result: Result, folder: Path) -> None:
    print_result(result)
    for name, file in FILES.items():
        write_result(name, result, folder / file)


def _failure(error: Exception) -> tuple[int, str]:
    runner.say("error", str(error), title="agentcompat ERROR")
    return 2, markdown.error_comment(str(error))


def _comment(forge: Forge, inputs: Inputs, pull: Pull, summary: str) -> None:
    if pull.from_fork:
        runner.say("note", "A fork's token cannot comment. The verdict is in this job's summary.")
        return
    repo = os.environ["GITHUB_REPOSITORY"]
    marker = f"<!-- agentcompat {digest(inputs.command, str(inputs.contract), inputs.task)[:12]} -->"
    footer = f"Commit `{pull.head.sha[:10]}` · [Log and full report]({runner.run_address()})"
    try:
        # A slow job for an earlier push must not replace a later verdict.
        if forge.pull_request(repo, pull.number).head.sha == pull.head.sha:
            forge.keep_comment(repo, pull.number, marker, f"{summary}\n{footer}")
    except ForgeError as error:
        runner.say("warning", str(error))
