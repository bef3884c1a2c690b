"""Judge and store a change that was made elsewhere: by a person, a pull request or an MCP client."""

import shutil
from typing import TYPE_CHECKING

from agentcompat.common.errors import AgentcompatError, InfraError, infra_failure
from agentcompat.common.files import write_atomically
from agentcompat.common.text import inert
from agentcompat.config.agent import BUILT_IN_AGENTS
from agentcompat.config.contract import Contract
from agentcompat.records.attempt import Attempt, Environment
from agentcompat.records.run import Kind, Run, Selection
from agentcompat.records.trial import Slot, Trial
from agentcompat.records.verdict import Verdict
from agentcompat.runs.store import RunWriter, Store
from agentcompat.runs.trials import fault_of, judged_trial, new_plan

if TYPE_CHECKING:
    from agentcompat.git.change import Change
    from agentcompat.judge.judge import Judge


def record_change(
    store: Store,
    judge: "Judge",
    change: "Change",
    *,
    kind: Kind,
    agent: str | None = None,
    final_message: str | None = None,
    run_id: str | None = None,
    project: str | None = None,
    notices: tuple[str, ...] = (),
) -> Run:
    """Judge a change and store it as a run of one trial, which is an INFRA_ERROR if the judge could not run."""
    task = judge.task
    plan = new_plan(
        kind,
        run_id,
        project=project,
        candidates=(agent,) if agent else (),
        tasks=(task.name,),
        notices=notices,
        sandbox=judge.sandbox.name,
        selection=Selection(tasks=(str(task.file),) if task.file else ()),
    )
    writer = store.create(plan)
    try:
        trial = _judged(writer, Slot(task.name, agent, 1), judge, change, final_message)
    except AgentcompatError:
        shutil.rmtree(writer.folder)  # or a run with no trial would be the latest
        raise
    writer.save(trial)
    return Run(writer.folder, plan, (trial,))


def external_agent_name(claimed: str, kind: Kind, contract: Contract) -> str:
    """A name that differs from every agent we launch, so that `history` keeps their results apart."""
    name = " ".join(inert(claimed).split())[:100] or f"{kind}-client"
    return f"{name} ({kind})" if name in contract.agents or name in BUILT_IN_AGENTS else name


def _judged(
    writer: RunWriter, slot: Slot, judge: "Judge", change: "Change", final_message: str | None
) -> Trial:
    evidence = writer.evidence(*slot)
    write_atomically(evidence / "patch.diff", change.patch())
    environment = Environment(sandbox=writer.plan.sandbox)
    attempt = Attempt(patch=evidence / "patch.diff", final_message=final_message, environment=environment)
    try:
        verdict = judge.judge(
            change,
            evidence=evidence / "judge",
            final_message=final_message,
            by_agent=slot.agent is not None,
            alone=True,
        )
        if verdict.commands:  # with only path rules, no tree was prepared and none should be
            environment = judge.tree.environment()
    except InfraError as error:
        attempt = attempt.model_copy(update=infra_failure(error))
        verdict = unchecked(judge, change).model_copy(update={"fault": fault_of(error)})
    elsewhere = environment.model_copy(update={"launched": False})
    return judged_trial(writer.plan, slot, attempt.model_copy(update={"environment": elsewhere}), verdict)


def unchecked(judge: "Judge", change: "Change") -> Verdict:
    """A verdict with no checks, which only lists the changed files."""
    return Verdict(
        commit=judge.start.commit,
        policy=judge.policy,
        policy_parts=judge.policy_parts,
        changed_files=tuple(change.paths),
        ignored_files=tuple(change.ignored),
    )
