"""The parts of a run that `--shard I/N` split over several machines."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import listed
from agentcompat.records.run import Plan, Run
from agentcompat.runs.programs import agents_with_several_programs
from agentcompat.runs.trials import assemble

_CI_RUN_VARIABLES = ("GITHUB_RUN_ID", "CI_PIPELINE_ID", "BUILDKITE_BUILD_ID", "CIRCLE_WORKFLOW_WORKSPACE_ID")


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ConfigError(f"--shard {text} is not a part of a whole; write I/N, from 1/4 to 4/4 for four")
    return int(found[1]), int(found[2])


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """The names of the things in which two plans' meanings differ."""
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))


def shards_beside(run: Run, plans: Mapping[Path, Plan]) -> list[Path]:
    """The folders of the other shards of the same run.

    Outside CI no id ties them together. So shards are taken in order of starting, and a repeated shard number
    begins a new run.
    """
    own = run.plan
    alike = sorted(
        (plan.started_at, plan.shard[0], plan.run_id, folder)
        for folder, plan in plans.items()
        if plan.shard and own.shard and plan.shard[1] == own.shard[1]
        if (plan.meaning, plan.ci_run) == (own.meaning, own.ci_run)
    )
    parts: dict[int, tuple[str, Path]] = {}
    for _, part, run_id, folder in alike:
        is_rerun = own.ci_run is not None or (part in parts and parts[part][0] == run_id)  # or a copy
        if part in parts and not is_rerun:
            if any(each == own.run_id for each, _ in parts.values()):
                break
            parts = {}
        parts[part] = run_id, folder
    return [folder for part, (_, folder) in sorted(parts.items()) if own.shard and part != own.shard[0]]


def ci_run() -> str | None:
    """What the jobs of one CI run share, also when one of them is run again."""
    return next(filter(None, map(os.environ.get, _CI_RUN_VARIABLES)), None)


def merge_shards(runs: Sequence[Run]) -> Run:
    """The whole run. The trials of a shard that is not given are NOT_RUN, so a lost one cannot pass."""
    first = runs[0].plan
    parts = first.shard[1] if first.shard else 1
    given: dict[int, str] = {}
    for plan in (run.plan for run in runs):
        if plan.shard is None or plan.shard[1] != parts:
            raise ConfigError(f"run {plan.run_id} is not a shard of the same split; name only `--shard` runs")
        if changed := differences(first.meaning, plan.meaning):
            raise ConfigError(
                f"shards {first.run_id} and {plan.run_id} differ in {listed(changed)}; "
                "run every shard from the same commit and contract"
            )
        if plan.shard[0] in given:
            raise ConfigError(f"shard {plan.shard[0]}/{parts} is given twice; name each once")
        given[plan.shard[0]] = plan.run_id
    trials = [trial for run in runs for trial in run.trials]
    if mixed := agents_with_several_programs(trials):
        raise ConfigError(
            f"the shards {listed(given.values())} ran different programs as {listed(mixed)}; "
            "install the same version for every shard"
        )
    notices = [notice for run in runs for notice in run.plan.notices]
    notices.append(f"Merged from shards {listed(f'{n}/{parts} ({given[n]})' for n in sorted(given))}.")
    if missing := [f"{number}/{parts}" for number in range(1, parts + 1) if number not in given]:
        notices.append(f"Missing shards: {listed(missing)}. Copy their folders beside {runs[0].folder}.")
    whole = first.model_copy(update={"shard": None, "notices": tuple(dict.fromkeys(notices))})
    return assemble(runs[0].folder, whole, trials, (pair for run in runs for pair in run.behaviour))
