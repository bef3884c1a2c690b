"""The webhook receiver under load while it judges, and each MCP tool's time. Everything is on loopback."""

import asyncio
import json
import os
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from mcp import Client, StdioServerParameters

from agentcompat.api.timeline import timeline
from benchmarks.harness import AGENTCOMPAT, Row, call
from tests.support.github import TOKEN, GitHub
from tests.support.repos import commit, git, write
from tests.support.servers import FIXED, scenario_project, served, signed, stored_trials

RATE, SECONDS = 200, 60
COMMITS = 400  # more than can be judged in that time, so the judge never rests
_PADDING = "x" * 8_000  # brings a body to the size of GitHub's


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        contract = scenario_project(folder / "project")
        variables = {"AGENTCOMPAT_CACHE_DIR": str(folder / "cache")}
        rows = _webhook(folder, contract, variables)
        tools = asyncio.run(mcp_seconds(contract, variables, "shop", {"shop.py": FIXED}))
    return rows + [Row(f"MCP over stdio: {tool}", taken * 1000, "ms") for tool, taken in tools.items()]


def _webhook(folder: Path, contract: Path, variables: dict[str, str]) -> list[Row]:
    with GitHub(folder / "forge") as forge:
        threading.Thread(target=forge.serve_forever, daemon=True).start()
        variables = variables | {"GITHUB_API_URL": f"{forge.url}/api/v3", "GITHUB_TOKEN": TOKEN}
        call(AGENTCOMPAT, "seed", contract.with_name("shop.yaml"), env=variables)
        shas = _pushed_commits(forge.folder / "tester/shop.git", folder / "clone")
        with served("webhook", contract, **variables) as server:
            waits = asyncio.run(_load(server.url, shas))
            server.kill()
        forge.shutdown()
    judged = len(stored_trials(contract))
    if not judged:
        raise RuntimeError(f"nothing was judged under load:\n{server.log.read_text()[-2000:]}")
    percentiles = statistics.quantiles(waits, n=100)
    load = f"webhook, {RATE} deliveries a second for {SECONDS} s"
    return [
        Row(f"{load}: acknowledgement, median", percentiles[49] * 1000, "ms"),
        Row(f"{load}: acknowledgement, 99th percentile", percentiles[98] * 1000, "ms", target=100),
        Row(f"{load}: lost, after kill -9", RATE * SECONDS - len(timeline(contract)), "events", target=0),
        Row(f"{load}: judged meanwhile", judged, "commits"),
    ]


def _pushed_commits(origin: Path, clone: Path) -> list[str]:
    git(origin, "clone", "-q", origin, clone)
    git(origin, "config", "uploadpack.allowAnySHA1InWant", "true")
    commit(clone, {"shop.py": FIXED})
    step = "git commit -q --allow-empty -m Again"
    git(clone, "-c", f"alias.many=!for n in $(seq {COMMITS}); do {step}; done", "many")
    git(clone, "push", "-q", "origin", "HEAD:refs/heads/fix")
    return git(clone, "rev-list", "--reverse", "origin/main..HEAD").split()


async def _load(url: str, shas: list[str]) -> list[float]:
    """Each delivery has its own connection, and is timed from when it was due, however late others are."""
    address, began = urlsplit(url), time.perf_counter()

    async def deliver(number: int, due: float) -> float:
        payload = {
            "ref": f"refs/heads/fix-{number}",
            "after": shas[number % len(shas)],
            "repository": {"full_name": "tester/shop", "description": _PADDING},
            "sender": {"login": "robot"},
        }
        body = json.dumps(payload).encode()
        headers = signed("push", body) | {
            "Host": address.netloc,
            "Content-Length": len(body),
            "Connection": "close",
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write(f"POST {address.path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        answer = await reader.read()
        writer.close()
        if b'"recorded"' not in answer:
            raise RuntimeError(f"delivery {number} was answered with {answer!r}")
        return time.perf_counter() - due

    deliveries = []
    async with asyncio.timeout(SECONDS + 20):
        for number in range(RATE * SECONDS):
            due = began + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            deliveries.append(asyncio.create_task(deliver(number, due)))
        return await asyncio.gather(*deliveries)


async def mcp_seconds(
    contract: Path, variables: dict[str, str], task: str, fix: dict[str, str]
) -> dict[str, float]:
    times = defaultdict(list)
    arguments = ["mcp", "--contract", str(contract)]
    server = StdioServerParameters(command=AGENTCOMPAT, args=arguments, env={**os.environ, **variables})
    began = time.perf_counter()
    async with Client(server) as client:
        times["start and connect"].append(time.perf_counter() - began)

        async def timed(tool: str, **arguments: str) -> dict[str, str]:
            began = time.perf_counter()
            result = await client.call_tool(tool, arguments)
            times[tool].append(time.perf_counter() - began)
            if result.is_error:
                raise RuntimeError(f"{tool}: {result.content}")
            return result.structured_content

        for _ in range(5):
            await timed("list_tasks")
            started, spare = (
                await timed("start_attempt", task=task),
                await timed("start_attempt", task=task),
            )
            attempt = started["attempt_id"]
            await timed("list_files", attempt_id=attempt)
            await timed("read_file", attempt_id=attempt, path=next(iter(fix)))
            write(started["workspace"], fix)
            await timed("check_changes", attempt_id=attempt)
            if (outcome := (await timed("submit_attempt", attempt_id=attempt))["outcome"]) != "PASS":
                raise RuntimeError(f"the fix was judged {outcome}")
            await timed("abandon_attempt", attempt_id=spare["attempt_id"])
    return {tool: statistics.median(own) for tool, own in times.items()}
