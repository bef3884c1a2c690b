"""All that could explain a difference between two sets of trials, other than chance."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

from agentcompat.common.text import listed
from agentcompat.records.attempt import Environment
from agentcompat.records.trial import Trial

VERSION, MODEL, INSTRUCTIONS = "CLI version", "model", "instructions "
# Changes are listed in this order, the likeliest causes first.
_FIRST = (
    VERSION,
    MODEL,
    INSTRUCTIONS,
    "skill:",
    "mcp:",
    "permissions",
    "sandbox",
    "image",
    "tool ",
    "package ",
)


class TaskConditions(TypedDict):
    policy: str
    policy_parts: dict[str, str]
    configuration: str | None


class Conditions(TypedDict):
    """Plain values, since the history's index stores them."""

    facts: dict[str, str]
    extensions: dict[str, str] | None
    """Skills and MCP servers. None where they were not recorded."""
    tasks: dict[str, TaskConditions]


@dataclass(frozen=True)
class Changes:
    environment: tuple[str, ...] = ()
    """Phrases such as "CLI version 1.2 -> 1.3"."""
    policy: tuple[str, ...] = ()
    """The parts of the policy that differ, such as "rules"."""
    other_policy_tasks: tuple[str, ...] = ()


def conditions_of(trials: Iterable[Trial]) -> Conditions:
    values: defaultdict[str, set[str | None]] = defaultdict(set)
    tasks: dict[str, TaskConditions] = {}
    extensions: dict[str, str] | None = None
    last = None
    for trial in trials:
        # An unjudged trial has no `policy_parts`, so prefer any other trial of its task.
        if not trial.rated or (trial.unjudged and trial.task in tasks):
            continue
        values[VERSION].add(trial.agent_version)
        values[MODEL].add(trial.model)
        if trial.environment != last:  # it lists hundreds of packages, and seldom varies
            last = trial.environment
            if last.extensions is not None:
                extensions = (extensions or {}) | {
                    name: digest[:8] for name, digest in last.extensions.items()
                }
            for name, value in _facts(last):
                values[name].add(value)
        tasks[trial.task] = TaskConditions(
            policy=trial.policy, policy_parts=trial.policy_parts, configuration=trial.agent_digest
        )
    facts = {name: " / ".join(sorted(filter(None, seen))) for name, seen in values.items()}
    return Conditions(
        facts={name: value for name, value in facts.items() if value}, extensions=extensions, tasks=tasks
    )


def changes_between(before: Conditions, after: Conditions) -> Changes:
    if not before["tasks"] or not after["tasks"]:
        return Changes()
    old, new = before["facts"], after["facts"]
    if before["extensions"] is not None and after["extensions"] is not None:
        old, new = old | before["extensions"], new | after["extensions"]
    names = sorted({name for name, _ in old.items() ^ new.items()}, key=_position)
    environment = [f"{name} {old.get(name, 'none')} -> {new.get(name, 'none')}" for name in names]
    shared = {
        task: (was, after["tasks"][task]) for task, was in before["tasks"].items() if task in after["tasks"]
    }
    if configured := [
        task for task, (was, now) in shared.items() if was["configuration"] != now["configuration"]
    ]:
        where = "" if len(configured) == len(shared) else f" for {listed(configured)}"
        position = sum(name.startswith(_FIRST[:5]) for name in names)
        environment.insert(position, f"the agent's settings or prompt{where}")
    rejudged = {task: (was, now) for task, (was, now) in shared.items() if was["policy"] != now["policy"]}
    parts: set[str] = set()
    for was, now in rejudged.values():
        parts |= {name for name, _ in was["policy_parts"].items() ^ now["policy_parts"].items()} or {
            "its digest"
        }
    return Changes(tuple(environment), tuple(sorted(parts)), tuple(sorted(rejudged)))


def _facts(environment: Environment) -> Iterator[tuple[str, str | None]]:
    yield "sandbox", environment.sandbox
    yield "permissions", environment.permissions
    yield "image", environment.image
    yield from ((INSTRUCTIONS + path, digest[:8]) for path, digest in environment.instructions.items())
    yield from ((f"tool {name}", version) for name, version in environment.tools.items())
    yield from ((f"package {name}", version) for name, version in environment.packages.items())


def _position(name: str) -> tuple[int, str]:
    return next(place for place, kind in enumerate(_FIRST) if name.startswith(kind)), name
