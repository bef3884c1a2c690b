"""Results and histories as JSON, for scripts."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from agentcompat.analysis import explanations
from agentcompat.analysis.result import Result

if TYPE_CHECKING:
    from agentcompat.analysis.history import RunHistory

SCHEMA_VERSION = 1
_PLAN_FIELDS = {
    "kind",
    "started_at",
    "project",
    "gate",
    "max_increase",
    "tasks",
    "trials",
    "stop_when_decided",
    "shard",
}


def document(result: Result) -> dict[str, Any]:
    """Plain values. Paths to evidence are absolute."""
    run = result.run
    return {
        "schema_version": SCHEMA_VERSION,
        "run_id": run.plan.run_id,
        "verdict": result.verdict,
        "headline": result.headline,
        "recommendation": to_jsonable_python(result.recommendation, exclude={"about"}),
        "notices": list(result.notices),
        "plan": run.plan.model_dump(mode="json", include=_PLAN_FIELDS),
        "trials": [trial.model_dump(mode="json", exclude={"format_version"}) for trial in run.trials],
        "agents": to_jsonable_python(result.agents),
        "comparisons": [
            to_jsonable_python(comparison) | {"explanation": " ".join(explanations.explain(comparison))}
            for comparison in result.comparisons
        ],
        "tags": to_jsonable_python(result.tags),
        "shared_failures": to_jsonable_python(result.shared_failures),
        "behaviour": [behaviour.model_dump(mode="json") for behaviour in run.behaviour],
    }


def render(result: Result, path: Path) -> str:
    return _text(document(result))


def render_history(history: "RunHistory", path: Path) -> str:
    return _text({"schema_version": SCHEMA_VERSION, **to_jsonable_python(history)})


def _text(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
