from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption, RepoOption, SandboxChoice, SandboxOption


def command(
    contract: ContractOption = None,
    repo: RepoOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    live: Annotated[
        bool,
        typer.Option("--live", help="Have each agent run one command, to try its login, model and tools."),
    ] = False,
) -> None:
    """Try git, the sandbox, each agent, setup and the tests, and say how to fix what fails.

    Exits 2 if anything fails. Spends no tokens, unless --live is given.

    Example: agentcompat doctor
    """
    from agentcompat.api.doctor import doctor
    from agentcompat.common.text import counted
    from agentcompat.reports.terminal_page import Page, Style

    styles: dict[str, Style] = {"ok": "plain", "note": "yellow", "fail": "red"}
    failures = 0
    for finding in doctor(contract, repo=repo, sandbox=sandbox.value, live=live):
        failures += finding.status == "fail"
        first, *details = finding.message.split("\n")
        page = Page()
        page.say(f"{finding.status:4}  {finding.subject}: {first}", style=styles[finding.status])
        for line in filter(None, details):
            page.say(line, 3)
        page.print()
    print(f"\n{counted(failures, 'problem')} to fix." if failures else "\nNothing fails.")
    raise typer.Exit(2 if failures else 0)
