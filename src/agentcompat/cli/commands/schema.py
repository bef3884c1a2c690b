from enum import StrEnum
from typing import Annotated

import typer


class Kind(StrEnum):
    contract = "contract"
    task = "task"
    scenario = "scenario"
    rubric = "rubric"


def command(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help="contract, task, scenario or rubric.")],
) -> None:
    """Print the JSON Schema of a kind of file, with which editors complete and check it.

    Example: agentcompat schema contract > contract.schema.json
    """
    from agentcompat.api.init import schema

    print(schema(kind.value), end="")
