"""The MCP tools. Their docstrings are what an agent reads."""

import base64
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

from agentcompat import __version__
from agentcompat.common.errors import AgentcompatError, PatchError
from agentcompat.judge.disclosure import visible
from agentcompat.servers.mcp import files as workspace_files
from agentcompat.servers.mcp import results
from agentcompat.servers.mcp.attempts import AttemptError, Attempts

FILES_PER_PAGE = 2_000
CHARACTERS_PER_PAGE = 60_000

_INSTRUCTIONS = (
    "Coding tasks, judged by a contract. Call list_tasks, then start_attempt, and do what its prompt asks in the "
    "workspace that it names. If you cannot reach that folder, use list_files and read_file, and hand in a patch. "
    "check_changes can be called any number of times; submit_attempt only once."
)
_log = logging.getLogger("agentcompat")

Offset = Annotated[int, Field(ge=0, description="The next_offset of the previous answer.")]
Patch = Annotated[
    str,
    Field(
        description="A diff against the workspace as it began, as `git diff` writes it, in place of its files."
    ),
]


def mcp_server(attempts: Attempts, agent: str | None = None) -> MCPServer[Any]:
    """Build the server. Trials are stored under `agent`, or else under each client's own name."""
    server: MCPServer[Any] = MCPServer(
        "agentcompat", instructions=_INSTRUCTIONS, version=__version__, log_level=None
    )
    tools = _Tools(attempts, agent)
    for reader in (tools.list_tasks, tools.list_files, tools.read_file, tools.check_changes):
        server.add_tool(reader, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    for writer in (tools.start_attempt, tools.submit_attempt, tools.abandon_attempt):
        server.add_tool(writer, annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False))
    return server


class _Tools:
    def __init__(self, attempts: Attempts, agent: str | None) -> None:
        self._attempts = attempts
        self._agent = agent

    def list_tasks(self) -> results.Tasks:
        """List the tasks and scenarios that can be attempted."""
        return results.Tasks(
            tasks=[
                results.ListedTask(
                    name=task.name,
                    kind="scenario" if Path(task.repo).is_file() else "task",
                    prompt=task.prompt,
                )
                for task in self._attempts.contract.tasks
            ]
        )

    def start_attempt(
        self, task: Annotated[str, Field(description="A name from list_tasks.")], context: Context[Any, Any]
    ) -> results.Started:
        """Begin a task in a fresh git checkout. Gives the checkout's path and what to do there."""
        client = context.session.client_params
        with _hiding_error_details():
            attempt = self._attempts.start(task, self._agent or (client.client_info.name if client else ""))
        chosen = attempt.judge.task
        return results.Started(
            attempt_id=attempt.id,
            task=chosen.name,
            workspace=str(attempt.workspace.root),
            prompt=chosen.prompt,
        )

    def list_files(self, attempt_id: str, path: str = "", offset: Offset = 0) -> results.Listing:
        """List the files of an attempt's workspace, or of one folder of it, at every depth."""
        with _hiding_error_details(), self._attempts.workspace(attempt_id) as root:
            files = workspace_files.list_files(root, path)
        end = offset + FILES_PER_PAGE
        return results.Listing(files=files[offset:end], next_offset=end if end < len(files) else None)

    def read_file(self, attempt_id: str, path: str, offset: Offset = 0) -> results.Content:
        """Read a file of an attempt's workspace, by its path from the workspace's root."""
        with _hiding_error_details(), self._attempts.workspace(attempt_id) as root:
            content = workspace_files.read_file(root, path)
        encoding: Literal["utf-8", "base64"]
        try:
            text, encoding = content.decode(), "utf-8"
        except UnicodeDecodeError:
            text, encoding = base64.b64encode(content).decode(), "base64"
        end = offset + CHARACTERS_PER_PAGE
        return results.Content(
            path=path,
            content=text[offset:end],
            encoding=encoding,
            next_offset=end if end < len(text) else None,
        )

    def check_changes(self, attempt_id: str, patch: Patch = "") -> results.Checked:
        """Test the work so far against the visible rules and tests. Nothing is recorded."""
        with _hiding_error_details():
            verdict = self._attempts.check(attempt_id, patch.encode() or None)
        return results.Checked(
            passed=verdict.passed,
            checks=list(verdict.checks),
            changed_files=list(verdict.changed_files),
            failed_tests=list(verdict.tests.failures if verdict.tests else ()),
            set_aside=list(verdict.tests.set_aside if verdict.tests else ()),
            unopened=list(verdict.tests.unopened if verdict.tests else ()),
            needs_review=verdict.needs_review,
        )

    def submit_attempt(
        self,
        attempt_id: str,
        patch: Patch = "",
        final_message: Annotated[
            str, Field(description="Your closing words to the user. A task's rubric may score them.")
        ] = "",
    ) -> results.Submitted:
        """Hand in the work and get the verdict. This is final, and the workspace is then deleted."""
        with _hiding_error_details():
            run = self._attempts.submit(attempt_id, patch.encode() or None, final_message)
        trial = visible(run.trials[0])
        why = f": {trial.message}" if trial.message else ""
        _log.info("%s by %s: %s (run %s)%s", trial.task, trial.agent, trial.outcome, run.plan.run_id, why)
        return results.Submitted(
            outcome=trial.outcome,
            checks=list(trial.checks),
            rubric=trial.rubric and results.RubricScore(score=trial.rubric.score, passed=trial.rubric.passed),
            changed_files=list(trial.changed_files),
            run_id=run.plan.run_id,
        )

    def abandon_attempt(self, attempt_id: str) -> results.Abandoned:
        """Give up an attempt and delete its workspace. Nothing is recorded."""
        with _hiding_error_details():
            self._attempts.abandon(attempt_id)
        return results.Abandoned(attempt_id=attempt_id)


@contextmanager
def _hiding_error_details() -> Iterator[None]:
    """Log errors and give the client a generic one, since most could quote a hidden test or a rubric."""
    try:
        yield
    except (AttemptError, PatchError) as error:
        raise ToolError(str(error)) from None
    except (AgentcompatError, OSError) as error:
        _log.error("error: %s", error)
        raise ToolError(
            "the server's contract or machine is at fault, not your work; "
            "ask the user to read the server's log, or to run `agentcompat doctor`"
        ) from None
