"""Run one test command and say what became of each test."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from agentcompat.ecosystems import ecosystems
from agentcompat.ecosystems.events import read_events
from agentcompat.ecosystems.hook_config import Selection
from agentcompat.ecosystems.hook_installer import install_hooks, with_hooks
from agentcompat.ecosystems.junit import add_entries, parse_report
from agentcompat.ecosystems.junit_files import JUnitFiles
from agentcompat.ecosystems.recorder import Recorder, read_regular, read_text
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.ecosystems.startup import why_not_started
from agentcompat.records.verdict import Purpose

if TYPE_CHECKING:
    from agentcompat.workspace.workspace import Workspace


def run_suite(
    workspace: "Workspace",
    command: str,
    *,
    purpose: Purpose,
    evidence: Path,
    canary: bool = True,
    plain_tracebacks: bool = False,
    only: Selection | None = None,
    coverage_floor: bool = True,
    timeout: float | None = None,
) -> SuiteRun:
    """`evidence` is a folder for this call alone. The hooks turn fail-fast off, so every test runs."""
    verification = workspace.task.verification
    evidence.mkdir(parents=True, exist_ok=True)
    stdout, stderr = evidence / "stdout.txt", evidence / "stderr.txt"
    recorder = Recorder(workspace.root, workspace.inside_root)
    junit_files = JUnitFiles(workspace.root, verification.junit)
    is_a_part = purpose == "acceptance" and command not in verification.test_command
    has_no_floor = not coverage_floor or only is not None
    with tempfile.TemporaryDirectory(dir=workspace.scratch, ignore_cleanup_errors=True) as folder:
        config = install_hooks(
            Path(folder),
            workspace.inside_root,
            canary=canary,
            plain_tracebacks=plain_tracebacks,
            drops_floor="any" if has_no_floor else "configured" if is_a_part else "",
            only=only,
        )
        finished = workspace.run(
            with_hooks(command),
            stdout=stdout,
            stderr=stderr,
            timeout=timeout or verification.timeout,
            env=config.env,
            services=True,
        )
        output, errors = read_text(stdout), read_text(stderr)
        for report in sorted(config.reports.glob("*.jsonl")):
            read_events(report, recorder)
        for ecosystem in ecosystems():
            ecosystem.read_results(config, output, errors, recorder)
        junit_files.read(recorder)
        # A last resort: this report holds only the last runner's results, and a test may have started that
        # runner.
        if not recorder.runners and (entries := parse_report(read_regular(config.fallback_report))):
            recorder.runners.add("junit")
            add_entries(entries, recorder)
        forgiven = config.forgiven and recorder.has_failures
    result = finished.recorded(command, purpose, stdout, stderr)
    # Unless the hooks took failed tests out of the exit status, it cannot show whether another step failed too.
    is_explained = recorder.has_failures and not forgiven and not result.timed_out
    return SuiteRun(
        result=result.model_copy(update={"exit_code": 1}) if forgiven and result.succeeded else result,
        other_steps_failed=not (result.succeeded or is_explained),
        cases=recorder.sorted_cases(),
        load_errors=recorder.load_errors,
        test_files=tuple(sorted(recorder.test_files)),
        runners=tuple(sorted(recorder.runners)),
        canary=recorder.canary,
        stopped_early=recorder.stopped_early,
        could_not_start=why_not_started(finished.exit_code, errors or output, recorder),
    )
