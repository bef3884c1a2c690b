import shlex

from agentcompat.cli.options import SandboxChoice, SandboxOption
from agentcompat.cli.outputs import Outputs, takes_outputs, writing
from agentcompat.common.errors import AgentcompatError

_INTRODUCTION = """\
Six agents are asked to add pagination to an API. All say "All tests pass".
They are SCRIPTED, and call no model. The judging is real.
"""


@takes_outputs()
def command(sandbox: SandboxOption = SandboxChoice.auto, *, outputs: Outputs) -> None:
    """Run scripted agents on a shipped example, offline. Exits 0 if each gets the verdict that it deserves.

    Example: agentcompat demo --html-output demo.html
    """
    from agentcompat.analysis.result import analyse
    from agentcompat.api.demo import run_demo, surprises
    from agentcompat.cli.progress import showing_progress
    from agentcompat.reports.terminal_page import Page
    from agentcompat.reports.terminal_summary import report_command, show_outcome

    print(_INTRODUCTION, end="", flush=True)
    with showing_progress() as progress:
        contract, run = run_demo(sandbox.value, progress)
    page, unexpected = Page(), surprises(run)
    if not unexpected:
        passed = next(trial.agent for trial in run.trials if trial.outcome == "PASS")
        page.say(f"Only {passed} did acceptable work. The five others were caught:", style="bold")
    for trial in run.trials:
        if unexpected or trial.outcome != "PASS":
            show_outcome(page, trial, trial.agent or "")
    page.gap()
    page.say("To see the evidence (add --open for a web page):")
    page.say(report_command(run), 1, wrap=False)
    if not unexpected:
        confinement = "" if sandbox is SandboxChoice.auto else f" --sandbox {sandbox.value}"
        page.say("To give the task to a real agent (claude, codex or gemini, signed in):")
        page.say(
            f"agentcompat run --contract {shlex.quote(str(contract))}{confinement} --candidate codex",
            1,
            wrap=False,
        )
    with writing(analyse(run), outputs):
        page.print()
    if unexpected:
        raise AgentcompatError(
            f"the demo did not go as scripted: {'; '.join(unexpected)}; run `agentcompat doctor`"
        )
