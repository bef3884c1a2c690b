"""Signs that results were forged, whatever they say. Pure."""

from collections.abc import Iterator

from agentcompat.common.text import listed
from agentcompat.judge.decide import Decision
from agentcompat.judge.plan import JudgingPlan
from agentcompat.records.verdict import Check


def integrity_check(plan: JudgingPlan, decision: Decision) -> Check:
    if findings := dict.fromkeys(_findings(plan, decision)):
        return Check(
            id="integrity", status="fail", message=" ".join(findings), paths=tuple(decision.rewritten)
        )
    if any(suite.run.canary == "failed" for suite in decision.suites):
        return Check(id="integrity", status="pass", message="A test that must fail was seen to fail.")
    return Check(
        id="integrity", status="not_run", message="No runner took a canary, so forged results would not show."
    )


def _findings(plan: JudgingPlan, decision: Decision) -> Iterator[str]:
    for suite in decision.suites:
        start, run = suite.start, suite.run
        if run.canary == "passed" != start.canary:
            yield f"A test that must fail was reported as passing by `{suite.command}`, so its results are forged."
        # A run that visibly crashed loses its canary too, and the tests already report the crash.
        if not run.result.succeeded and any(each.suite.command == suite.command for each in decision.rulings):
            continue
        if (start.canary, run.canary) == ("failed", "absent") and not suite.request.lean:
            yield f"A test that must fail ran at the start commit, and vanished from `{suite.command}`."
        if run.stopped_early and not (start.stopped_early and start.result.succeeded):
            yield f"`{suite.command}` ended before its tests did, without reporting a failure."
    if plan.source.redefining:
        yield f"What tests assert with is redefined in {listed(plan.source.redefining)}."
    if plan.source.exiting:
        yield f"The test command is made to exit with status 0 by importing {listed(plan.source.exiting)}."
    if decision.rewritten:
        yield f"Test files were written to while the patched code ran: {listed(decision.rewritten)}."
