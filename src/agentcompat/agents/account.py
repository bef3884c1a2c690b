"""An agent's account of an attempt, as its adapter reads it: transcript, usage, model and errors."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Literal

from agentcompat.activity.transcript import CUT_NOTICE, mcp_tool_name, read_steps
from agentcompat.agents.failures import Failure, classify
from agentcompat.agents.secrets import Secrets
from agentcompat.common.limits import MIB, OUTPUT_BYTES
from agentcompat.records.attempt import Step, Usage

STEP_CHARACTERS = MIB
MESSAGE_CHARACTERS = 2000


class Account:
    """Steps are written to the transcript at once, so memory use does not grow with the agent's output."""

    def __init__(self, transcript: IO[bytes], secrets: Secrets) -> None:
        self.usage = Usage()
        self.model: str | None = None
        self.version: str | None = None
        self.final_message: str | None = None
        self.failure: Failure | None = None
        """The error that ended the attempt, if any."""
        self.retried_error: Failure | None = None
        """The error that the CLI is retrying. Progress clears it."""
        self.completed = False
        """The CLI said that it had finished."""
        self.model_spoke = False
        self.abandoned = False
        self.mcp_servers: Collection[str] = ()
        self._transcript = transcript
        self._secrets = secrets
        self._pieces: list[str] = []
        self._piece_kind: Literal["message", "reasoning"] = "message"
        self._piece_characters = 0

    def prompt(self, text: str) -> None:
        self._write("prompt", text)

    def say(self, text: str, kind: Literal["message", "reasoning"] = "message") -> None:
        self.say_more(text, kind)
        self.flush()

    def say_more(self, piece: str, kind: Literal["message", "reasoning"] = "message") -> None:
        """Part of a streamed message, which ends at the next step of another kind."""
        if kind != self._piece_kind:
            self.flush()
        if piece and self._piece_characters < STEP_CHARACTERS:
            self.progress()
            self._piece_kind = kind
            self._pieces.append(piece)
            self._piece_characters += len(piece)

    def call(self, tool: str, call_id: str, arguments: dict[str, Any]) -> None:
        self.progress()
        spelled = self._secrets.mask(json.dumps(arguments))
        try:
            kept = Step.model_validate_json(f'{{"kind": "tool_call", "arguments": {spelled}}}').arguments
        except ValueError:  # nested too deeply, or not Unicode
            kept = None
        if kept is None or len(spelled) > STEP_CHARACTERS:
            self._write("tool_call", spelled, tool, call_id)
        else:
            self._write("tool_call", "", tool, call_id, kept)

    def mcp_tool(self, joined: str) -> str | None:
        """The transcript's name for `server_tool`, as some CLIs write it, if the agent has such a server."""
        for server in sorted(self.mcp_servers, key=len, reverse=True):
            if joined.startswith(f"{server}_"):
                return mcp_tool_name(server, joined.removeprefix(f"{server}_"))
        return None

    def result(self, call_id: str, text: str, failed: bool | None = None) -> None:
        """`failed` is None where the CLI does not say. A command failed if its exit status was not 0."""
        self._write("tool_result", text, None, call_id, failed=failed)

    def amend_results(self, failed: Mapping[str, bool]) -> None:
        """For a CLI that tells only afterwards which calls failed."""
        if not failed:
            return
        for step in self._take_back_steps():
            if step.kind == "tool_result" and step.failed is None:
                step = step.model_copy(update={"failed": failed.get(step.call_id or "")})
            self._append(step)

    def mask_again(self) -> None:
        """Mask the transcript again, for secrets that were learnt after its steps were written."""
        mask = self._secrets.mask
        for step in self._take_back_steps():
            self._transcript.write(mask(step.model_dump_json(exclude_none=True)).encode() + b"\n")
        self.final_message = self.final_message and mask(self.final_message)
        self.failure, self.retried_error = (
            each and replace(each, message=mask(each.message)) for each in (self.failure, self.retried_error)
        )

    def _take_back_steps(self) -> list[Step]:
        self._transcript.flush()
        steps = list(read_steps(Path(self._transcript.name)))
        self._transcript.seek(0)
        self._transcript.truncate()
        return steps

    def warn(self, message: str) -> None:
        self._write("error", message)

    def retrying(self, message: str, status: object = None) -> None:
        """An error after which the CLI goes on. A rejected key ends the attempt, since retrying cannot help."""
        self.warn(message)
        self.retried_error = classify(self._shortened(message), status)
        if self.retried_error.cause == "auth" and (status == 401 or "401" in message):
            self.abandon(self.retried_error)

    def abandon(self, failure: Failure) -> None:
        """End the program now, because it would go on retrying in vain."""
        self.failure, self.abandoned = failure, True

    def handicap(self, message: str) -> None:
        """End an agent whose tools are restricted, as by a policy. Judging it would be unfair."""
        if not self.abandoned:
            self.warn(message)
            self.abandon(Failure(self._shortened(message), "setup"))

    def fail(self, message: str, status: object = None) -> None:
        """Record the CLI's own report of the error that ended it. Never pass the model's words or a tool's.

        For a failed request to the provider, give its HTTP `status`, or 0 where it has none.
        """
        self.warn(message)
        if not self.abandoned:
            self.failure = classify(self._shortened(message), status)

    def give_up(self, message: str) -> None:
        """The agent stopped early by its own doing, as at a turn limit."""
        self.warn(message)
        self.failure = Failure(self._shortened(message))

    def flush(self) -> None:
        # Joined first, since a key may be split between pieces.
        text = self._secrets.mask("".join(self._pieces))
        self._pieces, self._piece_characters = [], 0
        if text.strip():
            self._write(self._piece_kind, text)
            if self._piece_kind == "message":
                self.final_message = text.strip()[:STEP_CHARACTERS]

    def progress(self) -> None:
        """The model has answered."""
        self.model_spoke, self.retried_error = True, None

    def _shortened(self, message: str) -> str:
        return self._secrets.mask(message).strip()[:MESSAGE_CHARACTERS]

    def _write(
        self,
        kind: Literal["prompt", "message", "reasoning", "tool_call", "tool_result", "error"],
        text: str,
        tool: str | None = None,
        call_id: str | None = None,
        arguments: dict[str, Any] | None = None,
        failed: bool | None = None,
    ) -> None:
        if self._pieces:
            self.flush()
        if self._transcript.tell() > OUTPUT_BYTES:
            return
        mask = self._secrets.mask
        text, tool, call_id = mask(text)[:STEP_CHARACTERS], tool and mask(tool), call_id and mask(call_id)
        step = Step(
            kind=kind, text=text, tool=tool, call_id=call_id or None, arguments=arguments, failed=failed
        )
        self._append(step)
        if self._transcript.tell() > OUTPUT_BYTES:
            self._append(Step(kind="error", text=CUT_NOTICE))

    def _append(self, step: Step) -> None:
        self._transcript.write(step.model_dump_json(exclude_none=True).encode() + b"\n")
