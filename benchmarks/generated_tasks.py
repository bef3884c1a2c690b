"""Generate tasks from public repositories, and set the cost of each against one plain run of the suite.

    python -m benchmarks.generated_tasks CLONES RESULTS [--tasks N] [--only OWNER/NAME]

CLONES holds folders named OWNER+NAME, which are only read. A repository that has a result is not run again.
Times are processor seconds. Generating starts from an empty cache, and pays for the functions that it drops.
"""

import argparse
import json
import statistics
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import yaml

from benchmarks.harness import AGENTCOMPAT, call, processor_seconds
from benchmarks.mined_tasks import CONTRACT, SUBJECTS, Subject, lay_out


def generate(subject: Subject, clones: Path, folder: Path, wanted: int) -> dict:
    lay_out(subject, clones, folder)
    if not subject.setup:  # Go and Rust need no packages, so they get the contract that a user would have
        (folder / CONTRACT).unlink()
        call(AGENTCOMPAT, "init", "--no-verify", "--repo", "repo", "--candidate", "claude", cwd=folder)
    test_command = yaml.safe_load((folder / CONTRACT).read_text())["verification"]["test_command"]
    command = (AGENTCOMPAT, "mine", "--out", "tasks", "--generate", wanted, "--jobs", 1)
    env = {"AGENTCOMPAT_CACHE_DIR": str(folder / "cache")}
    seconds = _cost(lambda: (folder / "summary.txt").write_text(call(*command, cwd=folder, env=env)))
    tags = Counter(
        tag for file in folder.glob("tasks/*/task.yaml") for tag in yaml.safe_load(file.read_text())["tags"]
    )
    return {"tags": tags, "seconds": seconds, "suite": _suite_seconds(test_command, folder)}


def _suite_seconds(test_command: str, folder: Path) -> float:
    """With all built already, after adding a comment. That is the least that a compiler can have to do."""
    repo = folder / "repo"

    def run() -> None:
        call("sh", "-c", test_command, cwd=repo, statuses=(0, 1))

    def after_a_comment(solution: Path) -> float:
        edited = repo / call("git", "apply", "--numstat", solution, cwd=repo).split()[-1]
        comment = "#" if edited.suffix == ".py" else "//"
        edited.write_text(f"{edited.read_text()}{comment} {processor_seconds()}\n")
        return _cost(run)

    run()
    seconds = statistics.median(map(after_a_comment, sorted(folder.glob("tasks/*/solution.patch"))[:5]))
    call("git", "checkout", ".", cwd=repo)
    return seconds


def _cost(work: Callable[[], object]) -> float:
    began = processor_seconds()
    work()
    return processor_seconds() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--only", action="append")
    given = parser.parse_args()
    print("| Repository | Tasks | Easy, medium, hard | The suite | Each task | In its runs |")
    print("|---" * 6 + "|")
    for subject in (each for each in SUBJECTS if not given.only or each.name in given.only):
        folder = given.results.absolute() / subject.name.replace("/", "+")
        if not (stored := folder / "result.json").exists():
            stored.write_text(json.dumps(generate(subject, given.clones, folder, given.tasks)))
        result = json.loads(stored.read_text())
        tags, suite = Counter(result["tags"]), result["suite"]
        each = result["seconds"] / tags["generated"]
        levels = ", ".join(str(tags[level]) for level in ("easy", "medium", "hard"))
        cells = (
            subject.name,
            tags["generated"],
            levels,
            f"{suite:.2f} s",
            f"{each:.1f} s",
            f"{each / suite:.1f}",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
