"""Let one agent work on one task in a fresh workspace, and keep the evidence."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter
from agentcompat.agents.evidence import TranscriptFile, reserved_space, store_patch
from agentcompat.agents.instructions import (
    extensions_given,
    extensions_under_test,
    hide_from_git,
    instructions_read,
    variant_files,
)
from agentcompat.agents.mcp_probe import probe_servers
from agentcompat.agents.mcp_servers import servers_of, with_servers
from agentcompat.agents.outcome import failure_fields
from agentcompat.agents.program import find_program, mounted_paths
from agentcompat.agents.registry import adapter_for
from agentcompat.agents.secrets import Secrets
from agentcompat.agents.session import Session
from agentcompat.common.credentials import secret_values
from agentcompat.common.errors import CancelledError, InfraError, infra_failure
from agentcompat.common.files import File, write_atomically
from agentcompat.common.machine import is_full, is_out_of_space
from agentcompat.config.agent import Agent
from agentcompat.records.attempt import Attempt, Environment, Execution, Usage
from agentcompat.sandbox.command import Finished, Mount
from agentcompat.sandbox.health import EXPLANATIONS

if TYPE_CHECKING:
    from agentcompat.workspace.prepared import PreparedTree
    from agentcompat.workspace.workspace import Workspace


def attempt(
    tree: "PreparedTree",
    agent: Agent,
    evidence: Path,
    prompt: str,
    files: Mapping[str, File | None] | None = None,
    checkpoint: Callable[[Attempt], None] = lambda _: None,
) -> Attempt:
    """Failures are reported in the result, not raised. `files` is `variant_files`, if already worked out.

    `checkpoint` gets the attempt as soon as its cost is known, and again as soon as its patch is stored.
    """
    adapter = adapter_for(agent)
    files = variant_files(agent, tree.task, tree.start) if files is None else files
    described = {
        "instructions": instructions_read(adapter, tree.start, files),
        "extensions": extensions_given(agent, tree.start, files),
        "under_test": extensions_under_test(agent, tree.task, tree.start, files),
        "permissions": adapter.permissions,
    }
    environment = tree.environment().model_copy(update=described)
    try:
        evidence.mkdir(parents=True, exist_ok=True)
        return _attempt(tree, adapter, evidence, prompt, files, environment, checkpoint)
    except (InfraError, CancelledError, OSError) as error:
        return Attempt(environment=environment, **infra_failure(error))


def _attempt(
    tree: "PreparedTree",
    adapter: Adapter,
    evidence: Path,
    prompt: str,
    files: Mapping[str, File | None],
    environment: Environment,
    checkpoint: Callable[[Attempt], None],
) -> Attempt:
    settings = adapter.settings
    program, servers = find_program(adapter), servers_of(adapter.agent)
    launch = with_servers(adapter.prepare(), adapter.agent.adapter, servers)
    found = [program, *(server.program for server in servers)]
    passed = {name: os.environ[name] for name in settings.pass_env if name in os.environ}
    secrets = Secrets((*launch.secrets, *secret_values(passed, settings.env)))
    transcript = evidence / "transcript.jsonl"
    with tree.lease() as workspace, TranscriptFile(transcript, "wb") as steps:
        needed = (path for each in found for path in each.paths_to_mount(workspace.inside_root))
        mounts = _mounts([*mounted_paths(adapter.agent), *needed], workspace)
        if placed := {**_mount_points(mounts, workspace), **files}:
            workspace.put(placed)
            workspace.mark()
            hide_from_git(workspace, tree.start, files)
        for name, content in launch.home_files.items():
            write_atomically(workspace.home / name, content)
            (workspace.home / name).chmod(0o600)
        account = Account(steps, secrets)
        account.mcp_servers = [name[4:] for name in environment.extensions or () if name.startswith("mcp:")]
        session = Session(
            prompt=prompt,
            account=account,
            stdout=evidence / "agent.stdout",
            stderr=evidence / "agent.stderr",
            settings=settings,
            launch=launch,
            program=replace(program, programs=tuple(part for each in found for part in each.programs)),
            passed=passed,
            secrets=secrets,
            servers=servers,
            mounts=mounts,
            tree=tree,
            workspace=workspace,
        )
        account.prompt(prompt)
        probe_servers(session)
        # A custom `command` may not know --version, and could start working instead.
        version = None if settings.command else _version(session.ask("--version"))
        if is_full(workspace.root):
            raise InfraError("sandbox", EXPLANATIONS["full_disk"])
        with reserved_space(evidence):
            outcome = _execute(adapter, session)
        made = Attempt(
            environment=environment,
            execution=session.finished and _execution(session, session.finished),
            transcript=transcript,
            final_message=account.final_message,
            agent_version=secrets.mask(account.version or version or "") or None,
            model=secrets.mask(account.model or settings.model or "") or None,
            usage=_usage(session, outcome),
            **outcome,
        )
        checkpoint(made if made.failure else made.lost("agentcompat was ended before it stored the patch."))
        made = _with_patch(made, session, evidence / "patch.diff")
        checkpoint(made)  # before the lease ends, since restoring a workspace can take long
    return made


def _execute(adapter: Adapter, session: Session) -> dict[str, Any]:
    """The fields of an `Attempt` that say what went wrong."""
    try:
        adapter.execute(session)
    except (InfraError, CancelledError, OSError) as error:  # it may quote a service's output
        return infra_failure(error) | {"message": session.secrets.mask(str(error))}
    session.account.flush()
    if (finished := session.finished) is None:
        raise TypeError("an adapter's `execute` must call `session.run`")
    outcome = failure_fields(session, finished)
    if outcome and finished.machine_fault:
        outcome = {
            "failure": "INFRA_ERROR",
            "cause": "sandbox",
            "message": EXPLANATIONS[finished.machine_fault],
        }
    return outcome | {"machine_fault": finished.machine_fault}


def _usage(session: Session, outcome: Mapping[str, Any]) -> Usage:
    account = session.account
    may_have_spent = account.model_spoke or outcome.get("machine_fault") is not None
    unmetered = outcome.get("failure") == "INFRA_ERROR" and may_have_spent
    return account.usage.model_copy(
        update={"subscription": session.launch.subscription, "unmetered_tries": int(unmetered)}
    )


def _with_patch(made: Attempt, session: Session, patch: Path) -> Attempt:
    try:
        fields = store_patch(session.workspace, session.secrets, patch)
    except (InfraError, OSError) as error:
        if is_out_of_space(error) or is_full(patch.parent):
            made = made.model_copy(update={"machine_fault": "full_disk"})
        return made if made.failure else made.lost(session.secrets.mask(f"Its patch was not stored: {error}"))
    # Keep an earlier failure, rather than that of collecting the patch.
    first = {"failure": made.failure, "message": made.message} if made.failure else {}
    return made.model_copy(update=fields | first)


def _mounts(paths: list[Path], workspace: "Workspace") -> tuple[Mount, ...]:
    """Leave out a path that is inside another mount, unless the workspace is mounted between the two."""

    def brought_by(path: Path, folder: Path) -> bool:
        root = workspace.inside_root
        return folder in path.parents and (root in folder.parents or root not in path.parents)

    needed = [path for path in dict.fromkeys(paths) if not any(brought_by(path, other) for other in paths)]
    return tuple(Mount(path, path) for path in needed)


def _mount_points(mounts: tuple[Mount, ...], workspace: "Workspace") -> dict[str, File]:
    """Mounting a file inside the workspace leaves an empty one behind, which is not the agent's work."""
    root = workspace.inside_root
    inside = [
        str(m.target.relative_to(root)) for m in mounts if root in m.target.parents and m.source.is_file()
    ]
    return {path: File(b"") for path in inside if not os.path.lexists(workspace.root / path)}


def _version(printed: str) -> str | None:
    lines = [line for line in printed.splitlines() if not line.startswith("{")]
    number = re.search(r"\d+\.\d+(\.\d+)*([-+][\w.-]*\w)?", "\n".join(lines))
    return number[0] if number else lines[0][:100] if lines else None


def _execution(session: Session, finished: Finished) -> Execution:
    mask = session.secrets.mask
    return Execution(
        argv=tuple(map(mask, session.argv)),
        started_at=finished.started_at,
        finished_at=finished.finished_at,
        exit_code=finished.exit_code,
        stdout=session.stdout,
        stderr=session.stderr,
        output_cut=finished.output_cut,
        refused_hosts=tuple(map(mask, finished.refused_hosts)),
        limit_hit=finished.limit_hit,
    )
