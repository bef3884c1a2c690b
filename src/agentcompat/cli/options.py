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
    Path | None,
    typer.Option(
        "--contract",
        metavar="FILE",
        help="The contract. Runs are stored beside it.",
        show_default="agent-contract.yaml",
    ),
]
RepoOption = Annotated[
    str | None,
    typer.Option(
        "--repo", metavar="REPO", help="A folder, git URL or scenario file, in place of the contract's."
    ),
]
SandboxOption = Annotated[
    SandboxChoice,
    typer.Option(
        "--sandbox",
        metavar="KIND",
        help="What confines agents and tests: auto, bubblewrap, container or none.",
    ),
]
JobsOption = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        metavar="N",
        min=1,
        help="How many at once.",
        show_default="4; for mine and audit, one a core up to 8",
    ),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
