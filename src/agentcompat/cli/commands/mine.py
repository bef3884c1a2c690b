from collections import Counter
from pathlib import Path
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

if TYPE_CHECKING:
    from agentcompat.authoring.mining.miner import Harvest
    from agentcompat.config.contract import Contract


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write the tasks.")],
    contract: ContractOption = None,
    repo: RepoOption = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Such as 2026-03-01 or '6 months ago'.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day to take commits from.")
    ] = None,
    most: Annotated[
        int | None, typer.Option("--max", min=1, help="Stop at this many tasks, newest first.")
    ] = None,
    path: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only changes that touch it.")
    ] = None,
    branch: Annotated[
        list[str] | None, typer.Option(metavar="REF", help="Whose history to mine.", show_default="HEAD")
    ] = None,
    writer: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Have this agent rewrite each prompt. It costs money.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop the writer once it has cost this much.")
    ] = None,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    scheduler: SchedulerOption = None,
) -> None:
    """Make tasks from the changes in history that touched both code and tests. Run it again to resume.

    Example: agentcompat mine --out tasks --since "6 months ago" --max 40
    """
    from agentcompat.api.mining import mine
    from agentcompat.cli.progress_lines import Lines
    from agentcompat.config.load import load_contract

    loaded = load_contract(contract, repo=repo, with_tasks=False)
    harvest = mine(
        loaded,
        out,
        since=since,
        until=until,
        most=most,
        paths=path or (),
        branches=branch or (),
        writer=writer,
        max_cost=max_cost,
        sandbox=sandbox.value,
        jobs=jobs,
        scheduler=scheduler,
        notice=Lines().notice,
    )
    _summarise(harvest, out, loaded)


def _summarise(harvest: "Harvest", out: Path, contract: "Contract") -> None:
    import os

    from agentcompat.authoring.mining.folder import DRAFT
    from agentcompat.authoring.task_folder import TASK
    from agentcompat.common.text import counted
    from agentcompat.config.load import task_files
    from agentcompat.reports.terminal_page import Page

    page = Page()
    seen = counted(len(harvest.mined) + len(harvest.dropped), "commit")
    earlier = f" ({harvest.earlier:,} mined before)" if harvest.earlier else ""
    page.say(f"{counted(len(harvest.tasks), 'task')} in {out}, from {seen}{earlier}.", style="bold")
    if costs := harvest.writer_costs:
        unknown = f" and {counted(costs.count(None), 'attempt')} of unknown cost" * (None in costs)
        kept = f"{harvest.rewritten:,} of the writer's {counted(len(costs), 'prompt')}"
        page.say(f"Kept {kept}, for ${sum(filter(None, costs)):.2f}{unknown}.")
    if harvest.drafts:
        page.say(f"Set aside {len(harvest.drafts):,}. Write the prompt, then rename {DRAFT} to {TASK}:")
        for draft in harvest.drafts:
            page.say(f"{out / draft.folder.name / DRAFT}: {draft.lacks or 'by your choice'}", 1)
    if harvest.dropped:
        page.say(f"Dropped {counted(len(harvest.dropped), 'commit')}:")
        for reason, number in Counter(sorted(dropped.reason for _, dropped in harvest.dropped)).most_common():
            page.say(f"{number:>5,}  {reason}", 1)
    if harvest.tasks:
        listed = {path for entry in contract.settings.tasks for path in task_files(contract.folder, entry)}
        entry = f"{os.path.relpath(out, contract.folder)}/*/{TASK}"
        to_list = f"add {entry} to `tasks` in the contract, " * listed.isdisjoint(
            task_files(contract.folder, entry)
        )
        page.say(f"Next: {to_list}read the prompts, and run `agentcompat audit`.")
    page.print()
