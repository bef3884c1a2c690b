"""Run one test command and say what became of each test."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from agentcompat.judge.runners import cargo, golang
from agentcompat.judge.runners.events import read_events
from agentcompat.judge.runners.junit import add_entries, parse_report
from agentcompat.judge.runners.results import SuiteRun
from agentcompat.judge.runners.rig import Rig, lay_out
from agentcompat.judge.runners.startup import why_not_started
from agentcompat.judge.runners.tally import Tally, read_regular, read_text
from agentcompat.judge.runners.tree_reports import TreeReports

if TYPE_CHECKING:
    from agentcompat.workspace.workspace import Workspace


def run_suite(
    workspace: "Workspace",
    command: str,
    *,
    purpose: Literal["tests", "tests_as_patched", "acceptance", "rubric"],
    evidence: Path,
    canary: bool,
    keep_going: bool,
) -> SuiteRun:
    """`evidence` is a folder for this call alone. `keep_going` turns the runners' fail-fast off."""
    verification = workspace.task.verification
    evidence.mkdir(parents=True, exist_ok=True)
    stdout, stderr = evidence / "stdout.txt", evidence / "stderr.txt"
    tally = Tally(workspace.root, workspace.inside_root)
    tree_reports = TreeReports(workspace.root, verification.junit)
    with tempfile.TemporaryDirectory(dir=workspace.scratch, ignore_cleanup_errors=True) as folder:
        rig = lay_out(Path(folder), workspace.inside_root, canary=canary, keep_going=keep_going)
        finished = workspace.run(
            rig.shell_line(command),
            stdout=stdout,
            stderr=stderr,
            timeout=verification.timeout,
            env=rig.env,
            services=True,
        )
        output, errors = read_text(stdout), read_text(stderr)
        _read_reports(rig, output, errors, finished.exit_code, tally)
        tree_reports.read(tally)
        # It holds only the last pytest's results, and that may be one which a test started.
        if not tally.runners and (entries := parse_report(read_regular(rig.pytest_fallback))):
            tally.runners.add("pytest")
            add_entries(entries, "", tally)
    return SuiteRun(
        result=finished.recorded(command, purpose, stdout, stderr),
        cases=dict(sorted(tally.cases.items())),
        load_errors=tally.load_errors,
        runners=tuple(sorted(tally.runners)),
        canary=tally.canary,
        canaries=len(tally.healthy_sessions),
        stopped_early=tally.stopped_early,
        could_not_start=why_not_started(finished.exit_code, errors or output, tally),
    )


def _read_reports(rig: Rig, stdout: str, stderr: str, exit_code: int | None, tally: Tally) -> None:
    for report in sorted(rig.reports.glob("*.jsonl")):
        read_events(report, tally)
    for report in rig.reports.glob("go-*"):
        golang.read_package(report, rig.canary, tally)
    messages = cargo.failure_messages(stdout)
    for report in rig.reports.glob("cargo-*"):
        cargo.read_target(report, rig.canary, messages, tally)
    for report in rig.reports.glob("rustdoc-*"):
        cargo.read_doctests(report, messages, tally)
    # Go and Rust tell of a failed build only in print. So might a test of some other runner, about a sample.
    if exit_code:
        if (rig.reports / "ran-go").exists() or "go" in tally.runners:
            golang.read_build_failures(stdout, stderr, tally)
        if (rig.reports / "ran-cargo").exists() or "cargo" in tally.runners:
            cargo.read_build_failures(stderr, tally)
