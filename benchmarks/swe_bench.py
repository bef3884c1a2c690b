"""Import SWE-bench instances with no contract, judge published patches, and compare with the published verdicts.

    python -m benchmarks.swe_bench DATA CLONES RESULTS [--jobs N] [--imports-only] [--report]

DATA holds `instances.jsonl` and `predictions.jsonl`, whose records also have `resolved`. CLONES holds a clone of each
repository, named OWNER+NAME. Each instance's results are files under RESULTS, and are not worked out again: delete its
folder to repeat it. The repositories take turns, in a fixed random order, so a run that is cut short is a fair sample.
"""

import argparse
import json
import random
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.harness import AGENTCOMPAT

Record = dict[str, Any]


def records(file: Path) -> list[Record]:
    return [json.loads(line) for line in file.read_text().split("\n") if line]


def interleaved(instances: list[Record]) -> list[Record]:
    """Any first part holds each repository in proportion to its size."""
    by_repository = defaultdict(list)
    for instance in random.Random(0).sample(instances, len(instances)):
        by_repository[instance["repo"]].append(instance)
    places = [((n + 0.5) / len(own), each) for own in by_repository.values() for n, each in enumerate(own)]
    return [instance for _, instance in sorted(places, key=lambda place: place[0])]


def run_import(folder: Path, name: str, rows: list[Record], *options: object) -> Record:
    """The command's exit status and output, from an earlier run if there was one."""
    result = folder / f"{name}.result.json"
    if not result.exists():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        argv = [AGENTCOMPAT, "import", f"{name}.jsonl", "--jobs", "1", *map(str, options)]
        done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if not 0 <= done.returncode <= 2:
            raise SystemExit(f"{folder.name} was interrupted:\n{done.stderr[-2000:]}")
        result.write_text(json.dumps({"status": done.returncode, "said": done.stderr + done.stdout}))
    return json.loads(result.read_text())


def try_instance(instance: Record, predictions: list[Record], clones: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    clone = clones / instance["repo"].replace("/", "+")
    written = run_import(folder, "instance", [instance], "--out", "tasks", "--repo", clone)["status"] == 0
    if written and predictions:
        run_import(folder, "predictions", predictions, "--task", "tasks", "--json-output", "verdicts.json")


def paired_verdicts(predictions: list[Record], folder: Path) -> list[tuple[Record, Record]]:
    """Each prediction with our trial of it. Where the command gave no result, no trial has a verdict."""
    file = folder / "verdicts.json"
    trials = json.loads(file.read_text())["trials"] if file.exists() else []
    by_slot = {(trial["agent"], trial["attempt"]): trial for trial in trials}
    attempts: Counter[str] = Counter()
    pairs = []
    for prediction in predictions:
        attempts[model := prediction["model_name_or_path"]] += 1
        pairs.append(
            (prediction, by_slot.get((model, attempts[model]), {"outcome": "no verdict", "checks": []}))
        )
    return pairs


def report(instances: list[Record], predictions: dict[str, list[Record]], results: Path) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    remarks = []
    for instance in instances:
        name, own = instance["instance_id"], counts[instance["repo"]]
        folder = results / name
        own.update(instances=1, patches=len(predictions[name]))
        if not (folder / "instance.result.json").exists():
            continue
        imported = json.loads((folder / "instance.result.json").read_text())
        own.update(tried=1, written=imported["status"] == 0)
        if imported["status"]:
            remarks.append(f"{name} was not written: {imported['said'].partition(f'{name}: ')[2][:400]}")
        if (folder / "predictions.result.json").exists():
            for prediction, trial in paired_verdicts(predictions[name], folder):
                published = "PASS" if str(prediction["resolved"]).lower() == "true" else "CONTRACT_FAIL"
                own.update(judged=1, agreed=trial["outcome"] == published)
                if trial["outcome"] != published:
                    why = " ".join(check["message"] for check in trial["checks"] if check["status"] == "fail")
                    model = prediction["model_name_or_path"]
                    remarks.append(
                        f"{name}, {model}: {trial['outcome']}, published as {published}. {why[:400]}"
                    )
    columns = ("instances", "tried", "written", "patches", "judged", "agreed")
    print(f"| Repository | {' | '.join(map(str.capitalize, columns))} |\n{'|---' * (len(columns) + 1)}|")
    for repository, own in [*sorted(counts.items()), ("all", sum(counts.values(), Counter()))]:
        print(f"| {repository} | {' | '.join(str(own[column]) for column in columns)} |")
    print("", *(f"- {' '.join(remark.split())}" for remark in remarks), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("data", "clones", "results"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    parser.add_argument("--report", action="store_true", help="run nothing, and report on what has run")
    parser.add_argument("--imports-only", action="store_true", help="judge no patch")
    parser.add_argument("--jobs", type=int, default=1, help="instances tried at once")
    arguments = parser.parse_args()
    instances, predictions = interleaved(records(arguments.data / "instances.jsonl")), defaultdict(list)
    for prediction in records(arguments.data / "predictions.jsonl"):
        predictions[prediction["instance_id"]].append(prediction)

    def work(instance: Record) -> None:
        name = instance["instance_id"]
        print(name, flush=True)
        patches = [] if arguments.imports_only else predictions[name]
        try_instance(instance, patches, arguments.clones, arguments.results / name)

    with ThreadPoolExecutor(arguments.jobs) as threads:
        list(threads.map(work, [] if arguments.report else instances))
    report(instances, predictions, arguments.results)


if __name__ == "__main__":
    main()
