from typing import Annotated

import typer

from agentcompat.cli.options import ContractOption
from agentcompat.cli.outputs import Outputs, finish_with, takes_outputs


@takes_outputs()
def command(
    first: Annotated[str, typer.Argument(metavar="RUN", help="The run to compare with: an id or a folder.")],
    second: Annotated[
        str, typer.Argument(metavar="RUN", help="The run to judge: an id, latest or a folder.")
    ],
    contract: ContractOption = None,
    baseline: Annotated[str | None, typer.Option(metavar="AGENT", help="The first run's agent.")] = None,
    candidate: Annotated[str | None, typer.Option(metavar="AGENT", help="The second run's agent.")] = None,
    *,
    outputs: Outputs,
) -> None:
    """Say whether the second run's agents did worse than the first's.

    Agents are matched by name. Exits as the regression gate does, with the second run's `max_increase`.

    Example: agentcompat compare 20260301-120000-1a2b3c latest
    """
    from agentcompat.api.stored_runs import compare

    finish_with(compare(first, second, contract=contract, baseline=baseline, candidate=candidate), outputs)
