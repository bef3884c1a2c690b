"""The installed command, over stdio and HTTP."""

import json
import os
import signal
import subprocess
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agentcompat.config.load import load_contract
from agentcompat.servers.mcp.attempts import Attempts
from tests.support.repos import write
from tests.support.servers import AGENTCOMPAT, FIXED, PROMPT, committed_project, served, stored_trials

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "editor", "version": "1"},
}


@pytest.fixture
def contract(tmp_path):
    return committed_project(tmp_path / "shop", task={"prompt": PROMPT}, verification={})


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_stdio_carries_only_the_protocol_and_leaves_no_workspace(contract, temporary, ending):
    argv = [AGENTCOMPAT, "mcp", "--contract", contract]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1, text=True
    ) as server:

        def ask(method, **params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin
            )
            return json.loads(server.stdout.readline())["result"]

        def call(tool, **arguments):
            return ask("tools/call", name=tool, arguments=arguments)["structuredContent"]

        ask("initialize", **HELLO)
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        first, second = call("start_attempt", task="total"), call("start_attempt", task="total")
        write(first["workspace"], {"shop.py": FIXED})
        assert call("submit_attempt", attempt_id=first["attempt_id"])["outcome"] == "PASS"
        server.send_signal(ending) if ending else server.stdin.close()
        assert server.stdout.read() == ""
    if ending == signal.SIGKILL:
        assert Path(second["workspace"]).exists()
        Attempts(load_contract(contract)).close()
    else:
        assert server.returncode == 0
    assert not list(temporary.iterdir())
    assert [trial["agent"] for trial in stored_trials(contract)] == ["editor"]


@pytest.mark.anyio
async def test_http_asks_for_the_token(contract, temporary):
    with served("mcp", contract, AGENTCOMPAT_MCP_TOKEN="token-for-tests") as server:
        assert server.url.startswith("http://127.0.0.1:")
        for header in (b"", b"Bearer wrong", b"Basic token-for-tests", "Bearer é".encode()):
            assert httpx.post(server.url, headers={"Authorization": header}).status_code == 401
        http = httpx2.AsyncClient(headers={"Authorization": "Bearer token-for-tests"}, timeout=60)
        async with http, Client(streamable_http_client(server.url, http_client=http)) as client:
            started = (await client.call_tool("start_attempt", {"task": "total"})).structured_content
            assert Path(started["workspace"]).is_dir()
    assert server.returncode == 0 and not list(temporary.iterdir())
    assert "token-for-tests" not in server.log.read_text()


@pytest.mark.anyio
async def test_http_without_a_token_serves_no_web_page(contract):
    with served("mcp", contract) as server:
        assert httpx.post(server.url, json={}, headers={"Host": "page.example"}).status_code == 421
        assert httpx.post(server.url, json={}, headers={"Origin": "http://page.example"}).status_code == 403
        async with Client(server.url) as client:
            assert (await client.call_tool("list_tasks")).structured_content["tasks"][0]["name"] == "total"


def test_refusals_to_start_name_their_fix(cli, contract, tmp_path, monkeypatch):
    monkeypatch.delitem(os.environ, "AGENTCOMPAT_MCP_TOKEN", raising=False)
    refused = cli("mcp", "--host", "0.0.0.0", cwd=contract.parent)
    assert (refused.status, refused.out) == (2, "") and "AGENTCOMPAT_MCP_TOKEN" in refused.err
    assert "give --contract" in cli("mcp", cwd=tmp_path).err

    monkeypatch.setattr("agentcompat.common.extras.find_spec", lambda _: None)
    for command in ("mcp", "webhook"):
        refused = cli(command)
        assert refused.status == 2 and f"pip install '.[{command}]'" in refused.err
