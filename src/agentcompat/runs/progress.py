"""How a run tells its caller what is going on."""

from collections.abc import Sequence
from typing import Literal

from agentcompat.records.run import Plan
from agentcompat.records.trial import Slot, Trial

Stage = Literal["working", "judging", "waiting"]


class Progress:
    """Does nothing by default. Override what you need; every call comes from the thread that started the run."""

    def notice(self, text: str) -> None:
        pass

    def begin(self, plan: Plan, to_do: Sequence[Slot]) -> None:
        pass

    def stage(self, slot: Slot, stage: Stage) -> None:
        pass

    def finished(self, trial: Trial) -> None:
        pass
