"""Run the steps of `install` and the lines of `setup`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from agentcompat.common.cache import remove
from agentcompat.common.credentials import is_placeholder, secret_values
from agentcompat.common.errors import InfraError
from agentcompat.common.logs import last_lines, tail
from agentcompat.ecosystems.install_plan import DOWNLOADS, InstallPlan, InstallStep, Method, placed
from agentcompat.git.disk import status_of
from agentcompat.records.verdict import CommandResult
from agentcompat.sandbox.command import Allowlist
from agentcompat.sandbox.network import host_proxy_variables
from agentcompat.workspace.scrubbing import scrubbed
from agentcompat.workspace.shell import SETUP_SECONDS, WorkspaceShell
from agentcompat.workspace.snapshot import HOME

Stage = Literal["dependencies", "project", "setup"]
STAGES: tuple[Stage, ...] = ("dependencies", "project", "setup")


@dataclass
class SetupRun:
    shell: WorkspaceShell
    evidence: Path
    variables: Mapping[str, str]
    network: Allowlist | Literal["open"] = "open"
    start_caveats: Collection[str] | None = None
    """Set when `setup` runs again. A method that hides faults may then be used only if the start commit needed it."""
    results: list[CommandResult] = field(default_factory=list)
    """One for each step: that of the last method that was tried."""
    caveats: list[str] = field(default_factory=list)
    public_hosts: set[str] = field(default_factory=set)
    _count: int = 0

    def run(self, stages: Iterable[Stage]) -> bool:
        """Stops at the first step that fails. No secret among the variables is left in any file."""
        steps = [step for stage in stages for step in self.steps(stage)]
        if not steps:
            return True
        self.evidence.mkdir(parents=True, exist_ok=True)
        given = {**self.variables, **(host_proxy_variables() if self.network == "open" else {})}
        secrets = tuple(value for value in secret_values(given, {}) if not is_placeholder(value))
        with scrubbed(self.shell.folder, secrets):
            try:
                return all(self._step(plan, step, secrets) for plan, step in steps)
            finally:
                if status_of(self.shell.folder / HOME, DOWNLOADS):
                    remove(self.shell.folder / HOME / DOWNLOADS)

    def require(self, stages: Iterable[Stage], where: str) -> None:
        if self.run(stages):
            return
        last = self.results[-1]
        ends = (last_lines(tail(output, 3000), 15) for output in (last.stdout, last.stderr))
        said = "\n".join(filter(None, ends))
        key = "setup" if last.command in self.shell.task.setup else "install"
        raise InfraError(
            "setup",
            f"`{key}` {last.ending} {where}: {last.command}\n{said}\n"
            f"Its whole output is in {self.evidence}. "
            "It sees no variables of yours but those listed in `setup_pass_env`.",
        )

    def steps(self, stage: Stage) -> list[tuple[InstallPlan | None, InstallStep]]:
        if stage == "setup":
            return [(None, (Method(line),)) for line in self.shell.task.setup]
        return [(plan, step) for plan in self.shell.plans for step in getattr(plan, stage)]

    def _step(self, plan: InstallPlan | None, step: InstallStep, secrets: tuple[str, ...]) -> bool:
        refused: set[str] = set()
        for method in filter(self._is_allowed, step):
            result = self._method(plan, method, secrets)
            refused.update(result.refused_hosts)
            if result.exit_code == 0 or result.timed_out:
                break
        self.results.append(result.model_copy(update={"refused_hosts": tuple(sorted(refused))}))
        if result.exit_code == 0 and method.caveat and method.caveat not in self.caveats:
            self.caveats.append(method.caveat)
        return result.exit_code == 0

    def _is_allowed(self, method: Method) -> bool:
        return not method.hides_faults or self.start_caveats is None or method.caveat in self.start_caveats

    def _method(self, plan: InstallPlan | None, method: Method, secrets: tuple[str, ...]) -> CommandResult:
        self._count += 1
        stdout, stderr = (self.evidence / f"setup-{self._count}.{name}" for name in ("stdout", "stderr"))
        shell = replace(self.shell, plans=(plan, *self.shell.plans)) if plan else self.shell
        settings = plan.install_env if plan else {}
        own = {name: placed(value, shell.inside_root, shell.inside_home) for name, value in settings.items()}
        finished = shell.run(
            method.line,
            cwd=shell.inside_root / (plan.install.folder if plan else ""),
            stdout=stdout,
            stderr=stderr,
            timeout=SETUP_SECONDS,
            env={**own, **self.variables},
            secrets=secrets,
            network=self.network,
        )
        self.public_hosts.update(finished.public_hosts)
        return finished.recorded(method.line, "setup", stdout, stderr)


def failed_plan(evidence: Path, error: Exception) -> CommandResult:
    """For a patch that breaks a file from which the install is worked out."""
    evidence.mkdir(parents=True, exist_ok=True)
    stdout, stderr = evidence / "setup-1.stdout", evidence / "setup-1.stderr"
    stdout.touch()
    stderr.write_text(f"{error}\n", errors="replace")
    return CommandResult(
        command="install",
        purpose="setup",
        exit_code=1,
        timed_out=False,
        seconds=0,
        stdout=stdout,
        stderr=stderr,
    )
