"""A trial's transcript in the Agent Trajectory Interchange Format."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentcompat.records.attempt import Step
from agentcompat.records.trial import Trial
from agentcompat.runs.store import StoreError

Json = dict[str, Any]


def trajectory(run_id: str, trial: Trial, transcript: Path) -> Json:
    try:
        steps = _turns(Step.model_validate_json(line) for line in transcript.read_bytes().splitlines())
    except ValueError:
        raise StoreError(
            f"{transcript} is damaged; restore it, or leave its agent out with --agent"
        ) from None
    usage = trial.usage
    metrics = {
        "total_prompt_tokens": usage.input_tokens,
        "total_completion_tokens": usage.output_tokens,
        "total_cached_tokens": usage.cached_input_tokens,
        "total_cost_usd": usage.cost_usd,
        "total_steps": len(steps),
    }
    agent = {"name": trial.agent, "version": trial.agent_version or "unknown", "model_name": trial.model}
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": f"{run_id}/{trial.task}/{trial.agent}/{trial.attempt}",
        "agent": _known(agent),
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": _known(metrics),
        "extra": {"task": trial.task, "commit": trial.commit, "outcome": trial.outcome},
    }


def _turns(steps: Iterable[Step]) -> list[Json]:
    """ATIF has one step for a model's reasoning, message and calls, together with those calls' results."""
    turns: list[Json] = []
    callers: dict[str | None, Json] = {}
    for number, step in enumerate(steps, 1):
        if step.kind in ("prompt", "error"):
            turns.append({"source": "user" if step.kind == "prompt" else "system", "message": step.text})
        elif step.kind == "reasoning":
            _open_turn(turns, "reasoning_content", "message", "tool_calls")["reasoning_content"] = step.text
        elif step.kind == "message":
            _open_turn(turns, "message", "tool_calls")["message"] = step.text
        elif step.kind == "tool_call":
            call = {
                "tool_call_id": step.call_id or f"call-{number}",
                "function_name": step.tool or "unknown",
                "arguments": {"input": step.text} if step.arguments is None else step.arguments,
            }
            callers[step.call_id] = _open_turn(turns)
            callers[step.call_id].setdefault("tool_calls", []).append(call)
        else:
            caller = callers.get(step.call_id)
            result = _known({"source_call_id": step.call_id if caller else None, "content": step.text})
            (caller or _open_turn(turns)).setdefault("observation", {"results": []})["results"].append(result)
    return turns


def _open_turn(turns: list[Json], *lacking: str) -> Json:
    """The agent's last turn if it has none of these parts and no result yet, else a new one."""
    if not turns or turns[-1]["source"] != "agent" or any(map(turns[-1].get, (*lacking, "observation"))):
        turns.append({"source": "agent", "message": ""})
    return turns[-1]


def _known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
