import shlex
from contextlib import suppress

import typer

from agentcompat.cli.options import SandboxChoice, SandboxOption
from agentcompat.cli.outputs import Outputs, finish, takes_outputs
from agentcompat.common.errors import AgentcompatError

_INTRODUCTION = """\
The task: add cursor pagination to GET /orders, at most 100 a page, keeping the response envelope.
The agents here are SCRIPTED: they make fixed edits and call no model. The judging is real.
All six say "All tests pass"; only one did acceptable work.
"""


@takes_outputs()
def command(sandbox: SandboxOption = SandboxChoice.auto, *, outputs: Outputs) -> None:
    """Run scripted agents on a shipped example, offline. Exits 0 if each gets the verdict that it deserves.

    Example: agentcompat demo --html-output demo.html
    """
    from agentcompat.api.demo import run_demo, surprises
    from agentcompat.cli.progress import showing_progress

    print(_INTRODUCTION, flush=True)
    with showing_progress() as progress:
        contract, run = run_demo(sandbox.value, progress)
    with suppress(typer.Exit):  # the run is meant to fail
        finish(run, outputs)
    if unexpected := surprises(run):
        raise AgentcompatError(
            f"the demo did not go as scripted: {'; '.join(unexpected)}; run `agentcompat doctor`"
        )
    confinement = "" if sandbox is SandboxChoice.auto else f" --sandbox {sandbox.value}"
    print(
        "\nThe demo went as scripted: the good agent passed, and the five others were caught.\n"
        f"The example and its run are in {contract.parent}.\n"
        "To give the same task to a real agent (claude, codex or gemini, installed and signed in):\n\n"
        f"  agentcompat run --contract {shlex.quote(str(contract))}{confinement} --candidate codex"
    )
