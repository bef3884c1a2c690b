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
    if not subject.setup:  # Go and Rust have nothing to install, but would compile everything for every run
        contract = yaml.safe_load((folder / CONTRACT).read_text())
        contract["setup"] = [contract.get("setup", "true"), f"{subject.test_command} || true"]
        (folder / CONTRACT).write_text(yaml.safe_dump(contract))
    command = (AGENTCOMPAT, "mine", "--out", "tasks", "--generate", wanted, "--jobs", 1)
    env = {"AGENTCOMPAT_CACHE_DIR": str(folder / "cache")}
    seconds = _cost(lambda: (folder / "summary.txt").write_text(call(*command, cwd=folder, env=env)))
    tags = Counter(
        tag for file in folder.glob("tasks/*/task.yaml") for tag in yaml.safe_load(file.read_text())["tags"]
    )
    return {"tags": tags, "seconds": seconds, "suite": _suite_seconds(subject, folder)}


def _suite_seconds(subject: Subject, folder: Path) -> list[float]:
    """As a developer runs it, with all else built already: after a new comment, and after solving a task.

    The two differ where the compiler is incremental, since a comment leaves it nearly nothing to do.
    """
    repo = folder / "repo"

    def run(statuses: tuple[int, ...] = (0, 1)) -> None:
        call("sh", "-c", subject.test_command, cwd=repo, statuses=statuses)

    def after_a_comment(task: Path) -> float:
        edited = repo / call("git", "apply", "--numstat", task / "solution.patch", cwd=repo).split()[-1]
        comment = "#" if edited.suffix == ".py" else "//"
        edited.write_text(f"{edited.read_text()}{comment} {processor_seconds()}\n")
        return _cost(run)

    def after_solving(task: Path) -> float:
        call("git", "checkout", ".", cwd=repo)
        call("git", "apply", task / "start.patch", cwd=repo)
        run(statuses=(1, 101))  # the stubs fail the tests, which Cargo reports as 101
        call("git", "checkout", ".", cwd=repo)
        return after_a_comment(task)  # or Go would answer from its cache

    tasks = sorted(patch.parent for patch in folder.glob("tasks/*/solution.patch"))[:5]
    run()
    seconds = [statistics.median(map(timed, tasks)) for timed in (after_a_comment, after_solving)]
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
    print("| Repository | Tasks | Easy, medium, hard | Suite: commented, solved | Each task | In its runs |")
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
            ", ".join(f"{seconds:.2f} s" for seconds in suite),
            f"{each:.1f} s",
            ", ".join(f"{each / seconds:.1f}" for seconds in suite),
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
