from collections import Counter
from collections.abc import Sequence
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
    from agentcompat.authoring.generating.generator import GenerationResult
    from agentcompat.authoring.mining.miner import MiningResult
    from agentcompat.config.contract import Contract
    from agentcompat.reports.terminal_page import Page


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to write the tasks.")],
    contract: ContractOption = None,
    repo: RepoOption = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="The first commit date, such as 2026-03-01, 90d or '6 months ago'."
        ),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last commit date.")] = None,
    most: Annotated[
        int | None,
        typer.Option(
            "--max", metavar="N", min=1, help="Stop at this many tasks, newest first. Earlier ones count."
        ),
    ] = None,
    path: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only changes that touch it. Repeatable.")
    ] = None,
    branch: Annotated[
        list[str] | None,
        typer.Option(metavar="REF", help="Mine this history. Repeatable.", show_default="HEAD"),
    ] = None,
    writer: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Have this agent rewrite each prompt. It costs money.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop the writer once it has cost this much.")
    ] = None,
    generate: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Use no history: make N tasks by removing tested functions' bodies."
        ),
    ] = None,
    jobs: JobsOption = None,
    sandbox: SandboxOption = SandboxChoice.auto,
    scheduler: SchedulerOption = None,
) -> None:
    """Make tasks from the changes in history that touched both code and tests. Run it again to resume.

    Example: agentcompat mine --out tasks --since "6 months ago" --max 40
    """
    from agentcompat.api import mining
    from agentcompat.cli.progress_lines import Lines
    from agentcompat.common.errors import ConfigError
    from agentcompat.config.load import load_contract

    loaded = load_contract(contract, repo=repo, with_tasks=False)
    if generate:
        for_history = {
            "--since": since,
            "--until": until,
            "--max": most,
            "--writer": writer,
            "--max-cost": max_cost,
        }
        for_history["a second --branch"] = ",".join((branch or [])[1:]) or None
        if given := [name for name, value in for_history.items() if value is not None]:
            raise ConfigError(f"--generate reads one commit and runs no agent; leave out {', '.join(given)}")
        generation = mining.generate(
            loaded,
            out,
            generate,
            paths=path or (),
            branch=branch[0] if branch else None,
            sandbox=sandbox.value,
            jobs=jobs,
            scheduler=scheduler,
            notice=Lines().notice,
        )
        _summarise_generated(generation, generate, out, loaded)
        return
    result = mining.mine(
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
    _summarise(result, out, loaded)


def _summarise(result: "MiningResult", out: Path, contract: "Contract") -> None:
    from agentcompat.authoring.mining.folder import DRAFT
    from agentcompat.authoring.mining.reasons import Reason
    from agentcompat.authoring.task_folder import TASK
    from agentcompat.common.text import counted
    from agentcompat.reports.terminal_page import Page

    page = Page()
    seen = counted(len(result.mined) + len(result.dropped), "commit")
    earlier = f" ({result.earlier:,} mined before)" if result.earlier else ""
    page.say(f"{counted(len(result.tasks), 'task')} in {out}, from {seen}{earlier}.", style="bold")
    if costs := result.writer_costs:
        unknown = f" and {counted(costs.count(None), 'attempt')} of unknown cost" * (None in costs)
        kept = f"{result.rewritten:,} of the writer's {counted(len(costs), 'prompt')}"
        page.say(f"Kept {kept}, for ${sum(filter(None, costs)):.2f}{unknown}.")
    if result.drafts:
        page.say(f"Set aside {len(result.drafts):,}. Write the prompt, then rename {DRAFT} to {TASK}:")
        for draft in result.drafts:
            page.say(f"{out / draft.folder.name / DRAFT}: {draft.lacks or 'by your choice'}", 1)
    reasons = [dropped.reason for _, dropped in result.dropped]
    _list_reasons(page, "commit", reasons)
    if sum(map(reasons.count, (Reason.ALREADY_BROKEN, Reason.SETUP_FAILS))) > len(result.mined):
        page.say(
            "Old commits may need the toolchain of their day. Install it, or leave them out with --since."
        )
    if result.tasks:
        page.say(f"Next: {_how_to_list(out, contract)}read the prompts, and run `agentcompat audit`.")
    page.print()


def _summarise_generated(made: "GenerationResult", wanted: int, out: Path, contract: "Contract") -> None:
    from agentcompat.authoring.generating.removals import DIFFICULTIES
    from agentcompat.common.text import counted
    from agentcompat.reports.terminal_page import Page

    page = Page()
    levels = Counter(task.difficulty for task in made.tasks)
    spread = ", ".join(f"{levels[level]:,} {level}" for level in DIFFICULTIES)
    earlier = f" ({made.earlier:,} generated before)" if made.earlier else ""
    page.say(f"{counted(len(made.tasks), 'generated task')} in {out}{earlier}: {spread}.", style="bold")
    if len(made.tasks) < wanted:
        page.say("No tested function is left to try.")
    _list_reasons(page, "function", [dropped.reason for _, dropped in made.dropped])
    if made.tasks:
        page.say(
            f"Next: {_how_to_list(out, contract)}run `agentcompat audit` to see how strong their tests are."
        )
    page.print()


def _list_reasons(page: "Page", noun: str, reasons: Sequence[str]) -> None:
    from agentcompat.common.text import counted

    if reasons:
        page.say(f"Dropped {counted(len(reasons), noun)}:")
    for reason, number in Counter(sorted(reasons)).most_common():
        page.say(f"{number:>5,}  {reason}", 1)


def _how_to_list(out: Path, contract: "Contract") -> str:
    """Advice on adding the tasks to the contract, or "" if it already lists them."""
    import os

    from agentcompat.authoring.task_folder import TASK
    from agentcompat.config.load import task_files

    listed = {path for entry in contract.settings.tasks for path in task_files(contract.folder, entry)}
    entry = f"{os.path.relpath(out, contract.folder)}/*/{TASK}"
    return f"add {entry} to `tasks` in the contract, " * listed.isdisjoint(task_files(contract.folder, entry))
