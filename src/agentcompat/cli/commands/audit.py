from typing import TYPE_CHECKING, Annotated

import typer

from agentcompat.cli.options import (
    ContractOption,
    JobsOption,
    RepoOption,
    SandboxChoice,
    SandboxOption,
    SchedulerOption,
)
from agentcompat.cli.outputs import Outputs, takes_outputs

if TYPE_CHECKING:
    from agentcompat.records.trial import Trial


@takes_outputs()
def command(
    contract: ContractOption = None,
    repo: RepoOption = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Only this task, by name or path. Repeatable.")
    ] = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=2, help="How many runs must agree. Quick tests get up to 10.")
    ] = 3,
    weak_tests: Annotated[bool, typer.Option(help="Try small mutations of each solution.")] = True,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    scheduler: SchedulerOption = None,
    *,
    outputs: Outputs,
) -> None:
    """Test the tasks themselves: each must fail untouched and pass with its solution, every time.

    Example: agentcompat audit --task add-pagination --repeats 10
    """
    from agentcompat.api.mining import audit
    from agentcompat.cli.progress_lines import Lines
    from agentcompat.common.text import counted
    from agentcompat.config.load import load_contract
    from agentcompat.reports.formats import write_result
    from agentcompat.reports.terminal_page import Page

    loaded = load_contract(contract, repo=repo, tasks=task or ())
    Lines().notice(f"{counted(len(loaded.tasks), 'task')} to audit.")
    result = audit(
        loaded,
        repeats=repeats,
        weak_tests=weak_tests,
        sandbox=sandbox.value,
        jobs=jobs,
        scheduler=scheduler,
        finished=_show,
    )
    for name, path in outputs.items():
        write_result(name, result, path)
    page = Page()
    page.say(f"the evidence is in {result.run.folder}", style="dim")
    page.say(f"{result.verdict}: {result.headline}", style="red" if result.status else "green")
    page.print()
    raise typer.Exit(result.status)


def _show(trial: "Trial") -> None:
    from agentcompat.authoring.audit.suite import FLAWS, standing
    from agentcompat.reports.terminal_page import Page

    page, word = Page(), standing(trial)
    page.say(
        f"{word:<8} {trial.task}",
        style="green" if word == "sound" else "yellow" if word in FLAWS.values() else "red",
    )
    page.quote((trial.message or "").splitlines(), 1)
    for check in sorted(trial.checks, key=lambda check: check.id != "audit"):
        if check.id == "audit" or check.status == "fail":
            page.say(check.message if check.id in ("audit", *FLAWS) else f"{check.id}: {check.message}", 1)
    page.print()
