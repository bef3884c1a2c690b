"""A run's progress as plain lines, for logs."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from agentcompat.common.text import counted, log_safe
from agentcompat.records.run import Plan
from agentcompat.records.trial import Slot, Trial
from agentcompat.runs.progress import Progress


class Lines(Progress):
    def __init__(self) -> None:
        self.done = self.total = 0

    def notice(self, text: str) -> None:
        # A reader that went away must not end a run that is being paid for.
        with suppress(OSError):
            print(log_safe(text), file=sys.stderr, flush=True)

    def begin(self, plan: Plan, to_do: Sequence[Slot]) -> None:
        self.total = len(to_do)
        self.notice(f"Run {plan.run_id}: {counted(self.total, 'trial')} to do.")

    def finished(self, trial: Trial) -> None:
        self.done += 1
        if trial.outcome != "NOT_RUN":  # one notice speaks for all of those
            self.notice(f"[{self.done}/{self.total}] {trial_line(trial)}")


def slot_name(slot: Slot) -> str:
    return f"{slot.agent} on {slot.task} #{slot.attempt}" if slot.agent else slot.task


def trial_line(trial: Trial) -> str:
    reason = ", ".join(check.id for check in trial.failed_checks) or (trial.message or "").partition("\n")[0]
    return f"{slot_name(trial.slot)}: {trial.outcome}" + (f" ({reason[:200]})" if reason else "")
