"""`mine`, `audit` and the MCP tools, at the usual size beside ten times that."""

import asyncio
import json
import tempfile
from pathlib import Path

from benchmarks.commands import sized_project
from benchmarks.harness import AGENTCOMPAT, Row, call, seconds
from benchmarks.servers import mcp_seconds
from tests.support.repos import commit, make_repo, write

TEST = "import unittest\n\nimport part_{0}\n\n\nclass Part(unittest.TestCase):\n"
TEST += "    def test_size(self):\n        self.assertEqual(part_{0}.size(), {0})\n"


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        usual, large = (
            mining(Path(name, f"m{scale}"), scale) | mcp(Path(name, f"s{scale}"), scale) for scale in (1, 10)
        )
    return [
        Row(f"{what}, ten times the size", large[what], peer="usual size", theirs=usual[what])
        for what in usual
    ]


def mining(folder: Path, scale: int) -> dict[str, float]:
    """The usual size: two commits that each fix a module and add its test."""
    numbers = range(2 * scale + 1)
    modules = {f"part_{number}.py": "def size():\n    return 0\n" for number in numbers}
    make_repo(folder, modules | {".gitignore": "__pycache__/\n", "test_part_0.py": TEST.format(0)})
    for number in numbers[1:]:
        fix = {
            f"part_{number}.py": f"def size():\n    return {number}\n",
            f"test_part_{number}.py": TEST.format(number),
        }
        commit(
            folder, fix, f"Make part_{number}.size return the part's own number\n\nIt always returned zero."
        )
    contract = {"verification": {"test_command": "python3 -m unittest"}, "tasks": ["tasks/*/task.yaml"]}
    write(folder, {"agent-contract.yaml": json.dumps(contract)})
    mined = seconds(lambda: call(AGENTCOMPAT, "mine", "--out", "tasks", cwd=folder), 1)
    if len(list(folder.glob("tasks/*/task.yaml"))) != 2 * scale:
        raise RuntimeError("some commits were not mined")
    return {"mine": mined, "audit": seconds(lambda: call(AGENTCOMPAT, "audit", cwd=folder), 1)}


def mcp(folder: Path, scale: int) -> dict[str, float]:
    sized_project(folder, scale)
    fix = {"shop/__init__.py": "OPEN = True\n"}
    times = asyncio.run(mcp_seconds(folder / "agent-contract.yaml", {}, "fix-0", fix))
    return {f"MCP: {tool}": taken for tool, taken in times.items()}
