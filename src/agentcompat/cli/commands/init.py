from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, RepoOption, SandboxChoice, SandboxOption


def command(
    contract: ContractOption = None,
    repo: RepoOption = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="AGENT", help="The agent to compare the others with.")
    ] = None,
    candidate: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="An agent to try. Repeatable.", show_default="those installed"),
    ] = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    no_verify: Annotated[
        bool, typer.Option("--no-verify", help="Run nothing: write the likeliest guess.")
    ] = False,
) -> None:
    """Write a first contract, from the way that the project tests itself, and prove it in the sandbox.

    Never replaces a file. Exits 0 even if the contract is marked Unproven.

    Example: agentcompat init --baseline claude --candidate codex
    """
    import shlex

    from agentcompat.api.init import init
    from agentcompat.cli.progress_lines import Lines
    from agentcompat.common.text import counted
    from agentcompat.config.document import shown
    from agentcompat.reports.terminal_page import Page

    written = init(
        contract,
        repo=repo,
        baseline=baseline,
        candidates=candidate or (),
        sandbox=sandbox.value,
        verify=not no_verify,
        notice=Lines().notice,
    )
    draft, page = written.draft, Page()
    page.say(f"Wrote {shown(written.file)}", style="bold")
    for project in draft.projects:
        page.say(f"{project.folder or '.'}: {project.summary}", 1)
    if not draft.projects:
        page.say("No tests were found at HEAD. Set verification.test_command.", 1, "yellow")
    agents = [*([f"{draft.baseline} (baseline)"] if draft.baseline else []), *draft.candidates]
    page.say(f"agents: {', '.join(agents) or 'none is installed; `run` needs one under `candidates`'}", 1)
    for notice in written.notices:
        page.say(notice, 1, "yellow")
    if proof := draft.proof:
        page.gap()
        known = counted(
            len(proof.known_failures), "test that already fails is", "tests that already fail are"
        )
        remarks = [*([f"{known} in `known_failures`."] if proof.known_failures else []), *proof.caveats]
        for text in (proof.summary, *remarks, *(f"Also tried: {each}" for each in proof.rejected)):
            first, *details = text.split("\n")
            page.say(first, style="yellow" if proof.trouble or text in remarks else "plain")
            for line in details:
                page.say(line, 2)
    page.gap()
    page.say("Next:")
    options = f" --contract {shlex.quote(str(contract))}" if contract else ""
    options += "" if sandbox is SandboxChoice.auto else f" --sandbox {sandbox.value}"
    tasks = shlex.quote(shown(written.file.parent / draft.tasks_folder))
    for step in ("doctor", f"mine --out {tasks}", "audit", "run"):
        page.say(f"agentcompat {step}{options}", 1)
    page.print()
