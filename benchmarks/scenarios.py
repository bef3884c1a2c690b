"""Seeding a large scenario, against the least that any seeder must do."""

import random
import sys
import tempfile
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import yaml

from benchmarks.harness import AGENTCOMPAT, Row, call, seconds

# Parse with the C loader and feed `git fast-import`: no validation, no prediction and no checkout.
FLOOR = r"""
import subprocess, sys, yaml
stream = []
for number, commit in enumerate(yaml.load(open(sys.argv[1], "rb"), yaml.CSafeLoader)["commits"]):
    stream.append(f"commit refs/heads/main\ncommitter a <a@a.example> {number} +0000\ndata 1\nm\n")
    stream += (f"M 644 inline {f['path']}\ndata {len(f['content'])}\n{f['content']}\n" for f in commit["files"])
subprocess.run(["git", "init", "-q", "--bare", sys.argv[2]], check=True)
subprocess.run(["git", "fast-import", "--quiet"], cwd=sys.argv[2], input="".join(stream).encode(), check=True)
"""


def write_scenario(path: Path, size: int, folders: int) -> Path:
    """`size` commits, each of which adds one file of about 4 KB."""
    chance = random.Random(size)
    paths = [f"src/part{number % folders}/file{number}.py" for number in range(size)]
    commits = [
        {
            "message": f"Add {file}",
            "author_date": datetime.fromtimestamp(1_770_000_000 + number, UTC).isoformat(),
            "files": [
                {"path": file, "content": " ".join(f"{chance.getrandbits(28):07x}" for _ in range(460))}
            ],
        }
        for number, file in enumerate(paths)
    ]
    data = {"name": "large", "files": [{"path": file} for file in paths], "commits": commits}
    path.write_text(yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False))
    return path


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = (folder / f"out{number}" for number in count())

        def ours(scenario: Path) -> float:
            return seconds(lambda: call(AGENTCOMPAT, "seed", scenario, "--to", next(targets)), repeats=3)

        def against_floor(what: str, scenario: Path) -> Row:
            floor = seconds(lambda: call(sys.executable, "-c", FLOOR, scenario, next(targets)), repeats=3)
            return Row(what, ours(scenario), peer="C loader + git fast-import", theirs=floor, target=3)

        spread = against_floor(
            "seed --to: 2,000 commits, 2,000 files, 8 MB", write_scenario(folder / "spread.yaml", 2000, 40)
        )
        flat = against_floor("the same, all in one folder", write_scenario(folder / "flat.yaml", 2000, 1))
        larger = ours(write_scenario(folder / "larger.yaml", 8000, 80))
        fresh = ({"AGENTCOMPAT_CACHE_DIR": str(target), "TMPDIR": name} for target in targets)
        return [
            spread,
            flat,
            Row("seed --to: four times as large", larger, peer="the first row", theirs=spread.ours, target=5),
            Row(
                "demo, empty cache", seconds(lambda: call(AGENTCOMPAT, "demo", env=next(fresh)), 3), target=10
            ),
        ]
