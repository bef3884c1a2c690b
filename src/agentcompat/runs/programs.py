"""Detect that an agent's program changed during a run, so that two versions' results are never pooled."""

import os
from collections.abc import Iterable
from pathlib import Path

from agentcompat.common.digest import digest
from agentcompat.common.errors import InfraError
from agentcompat.common.limits import MIB
from agentcompat.config.agent import Agent
from agentcompat.records.attempt import Attempt
from agentcompat.records.trial import Trial
from agentcompat.runs.trials import attempt_of

CHANGED = "its program is not the one that made this run's earlier trials; put that back, or start a new run"


def program_digest(agent: Agent) -> str | None:
    """A fingerprint of the agent's program. None if it is not installed on this machine."""
    from agentcompat.agents.program import find_program
    from agentcompat.agents.registry import adapter_for

    try:
        program = find_program(adapter_for(agent))
    except InfraError:
        return None
    main = program.script or Path(program.argv[0]).resolve()
    # An npm package's launcher need not change with its version.
    manifests = [folder / "package.json" for folder in main.parents if "node_modules" in folder.parts]
    return digest([_fingerprint(file) for file in (main, *manifests) if os.access(file, os.R_OK)])[:16]


def is_same_program(one: Attempt, other: Attempt) -> bool:
    """Compare versions where both have one, since a release has different bytes on different platforms."""
    versions, digests = {one.agent_version, other.agent_version}, {one.program_digest, other.program_digest}
    if None not in versions:
        if len(versions) == 1:
            return True
        if not (one.failure or other.failure):  # one that ends early may spell its version in another way
            return False
    return len(digests - {None}) < 2


def agents_with_several_programs(trials: Iterable[Trial]) -> list[str]:
    kinds = {
        (trial.agent, trial.agent_version, trial.program_digest): trial for trial in trials if trial.valid
    }
    return sorted(
        {
            one.agent or ""
            for one in kinds.values()
            for other in kinds.values()
            if one.agent == other.agent and not is_same_program(attempt_of(one), attempt_of(other))
        }
    )


def _fingerprint(file: Path) -> tuple[int, bytes]:
    with file.open("rb") as stream:
        return file.stat().st_size, stream.read(MIB)  # some CLIs are one binary of hundreds of megabytes
