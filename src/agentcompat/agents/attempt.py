"""Let one agent work on one task in a fresh workspace, and keep the evidence."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentcompat.agents.account import Account
from agentcompat.agents.adapter import Adapter
from agentcompat.agents.instructions import instructions_read, variant_files
from agentcompat.agents.outcome import ending
from agentcompat.agents.program import find_program, mounted_paths
from agentcompat.agents.registry import adapter_for
from agentcompat.agents.secrets import Secrets
from agentcompat.agents.session import Session
from agentcompat.common.credentials import secret_values
from agentcompat.common.errors import InfraError, PatchError
from agentcompat.common.files import File, write_atomically
from agentcompat.config.agent import Agent
from agentcompat.records.attempt import Attempt, Environment, Execution
from agentcompat.sandbox.command import Finished, Mount

if TYPE_CHECKING:
    from agentcompat.workspace.prepared import PreparedTree
    from agentcompat.workspace.workspace import Workspace


def attempt(
    tree: "PreparedTree",
    agent: Agent,
    evidence: Path,
    prompt: str,
    files: Mapping[str, File | None] | None = None,
) -> Attempt:
    """Failures are reported in the result, not raised. `files` is `variant_files`, if already worked out."""
    adapter = adapter_for(agent)
    files = variant_files(agent, tree.task, tree.start) if files is None else files
    described = {
        "instructions": instructions_read(adapter, tree.start, files),
        "permissions": adapter.permissions,
    }
    environment = tree.environment().model_copy(update=described)
    evidence.mkdir(parents=True, exist_ok=True)
    try:
        return _attempt(tree, adapter, evidence, prompt, files, environment)
    except InfraError as error:
        return Attempt(
            environment=environment, failure="INFRA_ERROR", cause=error.cause, message=error.message
        )


def _attempt(
    tree: "PreparedTree",
    adapter: Adapter,
    evidence: Path,
    prompt: str,
    files: Mapping[str, File | None],
    environment: Environment,
) -> Attempt:
    settings = adapter.settings
    program, launch = find_program(adapter), adapter.prepare()
    passed = {name: os.environ[name] for name in settings.pass_env if name in os.environ}
    secrets = Secrets((*launch.secrets, *secret_values(passed, settings.env)))
    transcript = evidence / "transcript.jsonl"
    with tree.lease() as workspace, transcript.open("wb") as steps:
        mounts = _mounts(
            [*mounted_paths(adapter.agent), *program.paths_to_mount(workspace.inside_root)], workspace
        )
        if placed := {**_mount_points(mounts, workspace), **files}:
            workspace.put(placed)
            workspace.mark()
        for name, content in launch.home_files.items():
            write_atomically(workspace.home / name, content)
            (workspace.home / name).chmod(0o600)
        account = Account(steps, secrets)
        session = Session(
            prompt=prompt,
            account=account,
            stdout=evidence / "agent.stdout",
            stderr=evidence / "agent.stderr",
            settings=settings,
            launch=launch,
            program=program,
            passed=passed,
            secrets=secrets,
            mounts=mounts,
            tree=tree,
            workspace=workspace,
        )
        account.prompt(prompt)
        # A `command` need not know the option, and might set to work instead.
        version = None if settings.command else _version(session.ask("--version"))
        try:
            adapter.execute(session)
        except InfraError as error:  # it may quote a service's output
            raise InfraError(error.cause, secrets.mask(error.message)) from None
        account.flush()
        if (finished := session.finished) is None:
            raise TypeError("an adapter's `execute` must call `session.run`")
        outcome = ending(session, finished)
        try:
            outcome |= _collect(workspace, secrets, evidence / "patch.diff")
        except PatchError as error:
            reason = secrets.mask(f"its patch could not be collected: {error}")
            outcome = outcome or {"failure": "AGENT_ERROR", "message": reason}
    return Attempt(
        environment=environment,
        execution=_execution(session, finished),
        transcript=transcript,
        final_message=account.final_message,
        agent_version=secrets.mask(account.version or version or "") or None,
        model=secrets.mask(account.model or settings.model or "") or None,
        usage=account.usage.model_copy(update={"subscription": launch.subscription}),
        **outcome,
    )


def _mounts(paths: list[Path], workspace: "Workspace") -> tuple[Mount, ...]:
    """A path needs no mount of its own where another brings it, unless the workspace lies between them."""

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


def _collect(workspace: "Workspace", secrets: Secrets, patch: Path) -> dict[str, Any]:
    change = workspace.collect()
    # Masked in the files rather than in the patch's text, so that it still applies and binary files count.
    if replacements := secrets.replacements(change):
        workspace.put(replacements)
        change = workspace.collect()
    write_atomically(patch, change.patch())
    return {"patch": patch, "ignored_files": tuple(map(secrets.mask, change.ignored))}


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
