"""Mine public repositories with one installed command, and lay the tasks out to be solved blind.

    python -m benchmarks.mined_tasks mine CLONES RESULTS [--program AGENTCOMPAT] [--only OWNER/NAME]
    python -m benchmarks.mined_tasks compare EARLIER_RESULTS RESULTS
    python -m benchmarks.mined_tasks blind RESULTS FOLDER

CLONES holds folders named OWNER+NAME, which are only read. `mine` skips a repository that has a result.
It needs `make components`, with Go, Node and Cargo on PATH. To compare with a release, install that in a venv of its
own and give its command as --program. Times are processor seconds; quick tests are repeated less on a busy machine.
`blind` writes FOLDER/solver-N/ID/{PROMPT.md,repo}, which is all that solver N may see, and FOLDER/tasks/ID.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.harness import AGENTCOMPAT, call, processor_seconds
from tests.support.toolchains import warm_go_cache

CONTRACT, BLIND_TASKS = "agent-contract.yaml", 40


@dataclass(frozen=True)
class Subject:
    name: str
    last_commit: str
    since: str
    test_command: str
    setup: str | None = None


def _with_npm(packages: str) -> str:
    """Only what the tests need, which is a small part of what the project's own manifest asks for."""
    return f"npm install --prefix .runner --no-audit {packages} && mv .runner/node_modules ."


_PYTEST = ".venv/bin/python -m pytest -q"
_WITH_PIP = "python3 -m venv .venv && .venv/bin/pip install -q 'pytest==8.4.*' -e ."
_QS_PACKAGES = (
    "tape@5 es-define-property@1 side-channel@1 safer-buffer@2 for-each@0.3 has-bigints@1 has-override-mistake@1 "
    "has-property-descriptors@1 has-proto@1 has-symbols@1 iconv-lite@0.5 object-inspect@1 mock-property@1 "
    "es-value-fixtures@1"
)
# Each period was chosen to hold about a dozen changes to both code and tests, before any was read.
SUBJECTS = (
    Subject("andialbrecht/sqlparse", "60cdc64", "2025-11-28", _PYTEST, _WITH_PIP),
    Subject("pallets/click", "2c8cd3ac", "2026-07-09", _PYTEST, _WITH_PIP),
    Subject("unjs/ufo", "11308c0", "2024-03-15", "node_modules/.bin/vitest run", _with_npm("vitest@3.2.4")),
    Subject(
        "ljharb/qs", "3a890d4", "2026-05-01", "node_modules/.bin/tape 'test/**/*.js'", _with_npm(_QS_PACKAGES)
    ),
    Subject("spf13/pflag", "5fdac2d", "2025-09-01", "go test -vet=off ./..."),
    Subject("rapidfuzz/strsim-rs", "43d4443", "2019-01-01", "cargo test --offline --lib --tests"),
)


def lay_out(subject: Subject, clones: Path, folder: Path) -> None:
    """A fresh clone, beside its contract."""
    shutil.rmtree(folder, ignore_errors=True)
    call("git", "clone", "-q", clones / folder.name, folder / "repo")
    call("git", "remote", "remove", "origin", cwd=folder / "repo")
    call("git", "reset", "-q", "--hard", subject.last_commit, cwd=folder / "repo")
    contract = {"repo": "repo", "verification": {"test_command": subject.test_command}}
    contract |= {"setup": warm_go_cache()} if subject.test_command.startswith("go ") else {}
    (folder / CONTRACT).write_text(yaml.safe_dump(contract))
    if subject.setup:  # once, in the checkout, from which every commit borrows it: installing is not mining
        call("sh", "-c", subject.setup, cwd=folder / "repo")


def mine(subject: Subject, clones: Path, results: Path, program: str) -> None:
    folder = results / subject.name.replace("/", "+")
    if (folder / "result.json").exists():
        return
    lay_out(subject, clones, folder)
    began = processor_seconds()
    with (folder / "mine.log").open("w") as log:
        # No token, so no forge is asked: prompts come from the repository alone.
        unset = ("env", "-u", "GITHUB_TOKEN", "-u", "GH_TOKEN", f"AGENTCOMPAT_CACHE_DIR={folder / 'cache'}")
        command = (*unset, program, "mine", "--out", "tasks", "--since", subject.since, "--jobs", "1")
        subprocess.run(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT, check=True)
    result = {
        "seconds": processor_seconds() - began,
        "kept": [_read(file)["metadata"]["mined_from"] for file in folder.glob("tasks/*/task.yaml")],
        "drafts": len(list(folder.glob("tasks/*/draft.yaml"))),
    }
    (folder / "result.json").write_text(json.dumps(result, indent=1))
    print(f"{subject.name}: {len(result['kept'])} tasks", file=sys.stderr, flush=True)


def _read(file: Path) -> dict:
    return yaml.safe_load(file.read_text())


def compare(earlier: Path, later: Path) -> None:
    print(
        "| Repository | Kept before | Kept now | Of those before | Drafts now | CPU s a task, before | Now |"
    )
    print("|---" * 7 + "|")
    rows = {}
    for file in sorted(later.glob("*/result.json")):
        old, new = (json.loads(each.read_text()) for each in (earlier / file.relative_to(later), file))
        counts = len(old["kept"]), len(new["kept"]), len(set(old["kept"]) & set(new["kept"])), new["drafts"]
        rows[file.parent.name.replace("+", "/")] = (*counts, old["seconds"], new["seconds"])
    rows["All"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for name, (before, now, both, drafts, *seconds) in rows.items():
        each = (
            f"{taken / kept:.1f}" if kept else "" for taken, kept in zip(seconds, (before, now), strict=True)
        )
        print("|", " | ".join(map(str, (name, before, now, both, drafts, *each))), "|")


def blind(results: Path, folder: Path) -> None:
    """The repositories take turns, each with its newest task that is left.

    No solver gets two tasks of one repository, since the later checkout would hold the earlier one's answer.
    """
    newest_first = [
        sorted(mined.glob("*/task.yaml"), key=lambda file: str(_read(file)["metadata"]["date"]), reverse=True)
        for mined in sorted(results.glob("*/tasks"))
    ]
    chosen = [file for turn in itertools.zip_longest(*newest_first) for file in turn if file][:BLIND_TASKS]
    solvers = max(Counter(file.parents[2] for file in chosen).values())
    for number, file in enumerate(sorted(chosen), 1):
        project, task = file.parents[2], _read(file)
        name = f"{number:02}-{project.name.partition('+')[2]}"
        solve, kept = folder / f"solver-{number % solvers + 1}" / name, folder / "tasks" / name
        call("git", "init", "-q", "-b", "main", solve / "repo")
        call("git", "fetch", "-q", "--no-tags", project / "repo", task["commit"], cwd=solve / "repo")
        call("git", "reset", "-q", "--hard", task["commit"], cwd=solve / "repo")
        (solve / "PROMPT.md").write_text(task["prompt"])
        shutil.copytree(file.parent, kept)
        (kept / CONTRACT).write_text(
            yaml.safe_dump(_read(project / CONTRACT) | {"repo": str(project / "repo")})
        )
    print(
        f"{len(chosen)} tasks. Judge one in {folder}/tasks/ID: agentcompat check --task task.yaml --patch FILE"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["mine", "compare", "blind"])
    parser.add_argument("folders", type=lambda text: Path(text).resolve(), nargs=2)
    parser.add_argument("--program", default=AGENTCOMPAT)
    parser.add_argument("--only", action="append")
    options = parser.parse_args()
    if options.step == "mine":
        for subject in SUBJECTS:
            if subject.name in (options.only or [subject.name]):
                mine(subject, *options.folders, options.program)
    else:
        {"compare": compare, "blind": blind}[options.step](*options.folders)


if __name__ == "__main__":
    main()
