"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class SandboxChoice(StrEnum):
    auto = "auto"
    bubblewrap = "bubblewrap"
    container = "container"
    none = "none"


ContractOption = Annotated[
    Path | None, typer.Option("--contract", help="The contract.", show_default="agent-contract.yaml")
]
RepoOption = Annotated[
    str | None, typer.Option("--repo", help="A folder, git URL or scenario file, in place of the contract's.")
]
SandboxOption = Annotated[SandboxChoice, typer.Option("--sandbox", help="What confines agents and tests.")]
JobsOption = Annotated[int | None, typer.Option("--jobs", min=1, help="How many to run at once.")]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
