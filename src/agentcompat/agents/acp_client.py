"""The client's side of one ACP conversation, on the official SDK.

It offers the agent neither files nor terminals: we are outside the sandbox, and would act there.
"""

import asyncio
import json
import re
from typing import IO, Any

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from acp.meta import AGENT_METHODS, CLIENT_METHODS
from pydantic import BaseModel

from agentcompat.agents.acp_updates import AcpUpdateReader
from agentcompat.agents.failures import NO_STATUS, Failure
from agentcompat.agents.mcp_servers import acp_entry
from agentcompat.agents.session import Session
from agentcompat.common.limits import MIB
from agentcompat.common.loose_json import LooseJson

_AUTHENTICATION_REQUIRED = -32000
_INTERNAL_ERROR = -32603
_LONGEST_MESSAGE = 8 * MIB


def converse(session: Session, stdin: IO[bytes], stdout: IO[bytes]) -> None:
    asyncio.run(_AcpClient(session, _PipeTransport(stdin, stdout)).converse())


class _PipeTransport:
    """The SDK's `Transport`, over the sandbox's blocking pipes."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        self._stdin, self._stdout = stdin, stdout
        # A blocked read cannot be cancelled, so we read only while a request awaits its answer.
        self._owed = asyncio.Event()
        self._request_id: object = None

    async def send(self, message: dict[str, Any]) -> None:
        if "method" in message and "id" in message:
            self._request_id = message["id"]
            self._owed.set()
        await asyncio.to_thread(self._write, json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        await self._owed.wait()
        message = await asyncio.to_thread(self._read)
        if message and "method" not in message and message.get("id") == self._request_id:
            self._owed.clear()
        return message

    async def close(self) -> None:
        """Nothing to do: the sandbox closes the pipes."""

    def _write(self, line: bytes) -> None:
        self._stdin.write(line)
        self._stdin.flush()

    def _read(self) -> dict[str, Any] | None:
        while line := self._stdout.readline(_LONGEST_MESSAGE):
            if "jsonrpc" in (message := LooseJson.parse(line).fields):  # some agents print logs here too
                return message
        return None


class _AcpClient:
    def __init__(self, session: Session, pipes: _PipeTransport) -> None:
        self._session, self._account = session, session.account
        self._updates = AcpUpdateReader()
        self._connection = Connection(self._answer, pipes, listening=False)

    async def converse(self) -> None:
        async with self._connection:
            self._connection.start_listening()
            try:
                await self._take_turn()
            except RequestError as error:
                details = f" {json.dumps(error.data)}" if error.data else ""
                self._account.fail(f"{error}{details}", _status(error))
            except ConnectionError:
                return  # the agent exited or timed out, which its exit status shows

    async def _take_turn(self) -> None:
        hello = await self._request("initialize", schema.InitializeRequest(protocol_version=PROTOCOL_VERSION))
        self._account.version = hello["agentInfo"]["version"].text
        opened = await self._open(hello["authMethods"].children)
        session_id = opened["sessionId"].text
        if not await self._choose_model(session_id, opened):
            return
        text = schema.TextContentBlock(type="text", text=self._session.prompt)
        prompt = schema.PromptRequest(session_id=session_id, prompt=[text])
        reply = await self._request("session_prompt", prompt)
        if reply["stopReason"].text == "end_turn":
            self._account.completed = True
        else:
            self._account.progress()  # a refusal is an answer too
            self._account.give_up(f"it stopped early: {reply['stopReason'].text}")

    async def _open(self, methods: list[LooseJson]) -> LooseJson:
        servers = [acp_entry(server) for server in self._session.servers]
        cwd = str(self._session.workspace.inside_root)
        request = schema.NewSessionRequest.model_validate({"cwd": cwd, "mcpServers": servers})
        try:
            return await self._request("session_new", request)
        except RequestError as error:
            # Other ways to log in are interactive.
            keyed = [method["id"].text for method in methods if re.search("key|env", method["id"].text)]
            if not (_needs_login(error) and keyed):
                raise
        await self._request("authenticate", schema.AuthenticateRequest(method_id=keyed[0]))
        return await self._request("session_new", request)

    async def _choose_model(self, session_id: str, opened: LooseJson) -> bool:
        options = [
            option for option in opened["configOptions"].children if option["category"].text == "model"
        ]
        current = options[0]["currentValue"].text if options else opened["models"]["currentModelId"].text
        wanted = self._session.settings.model
        self._account.model = wanted or current
        try:
            if wanted and wanted != current and options:
                choice = schema.SetSessionConfigOptionSelectRequest(
                    session_id=session_id, config_id=options[0]["id"].text, value=wanted
                )
                await self._request("session_set_config_option", choice)
            elif wanted and wanted != current:  # the older method, from before config options
                await self._connection.send_request(
                    "session/set_model", {"sessionId": session_id, "modelId": wanted}
                )
        except RequestError as error:
            message = f"it would not take the model {wanted!r} ({error}); choose it in `command`"
            self._account.failure = Failure(message, "setup")
            return False
        return True

    async def _request(self, method: str, request: BaseModel) -> LooseJson:
        # Replies are read leniently, since one unknown field must not cost a paid attempt.
        parameters = request.model_dump(mode="json", by_alias=True, exclude_none=True)
        return LooseJson(await self._connection.send_request(AGENT_METHODS[method], parameters))

    async def _answer(self, method: str, parameters: Any, is_notification: bool) -> BaseModel | None:
        if method == CLIENT_METHODS["session_update"]:
            self._updates.read(LooseJson(parameters)["update"], self._account)
        elif method == CLIENT_METHODS["session_request_permission"]:
            return schema.RequestPermissionResponse(
                outcome=_granted(LooseJson(parameters)["options"].children)
            )
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None


def _granted(options: list[LooseJson]) -> schema.AllowedOutcome | schema.DeniedOutcome:
    for kind in ("allow_once", "allow_always"):
        for option in options:
            if option["kind"].text == kind:
                return schema.AllowedOutcome(outcome="selected", option_id=option["optionId"].text)
    return schema.DeniedOutcome(outcome="cancelled")


def _status(error: RequestError) -> int | None:
    if _needs_login(error):
        return 401
    # The protocol has no code for a provider's failure, so agents report one as their internal error.
    return error.code if 400 <= error.code < 600 else NO_STATUS if error.code == _INTERNAL_ERROR else None


def _needs_login(error: RequestError) -> bool:
    return error.code == _AUTHENTICATION_REQUIRED
