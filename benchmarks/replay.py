"""Try the installed command on clones of public repositories, with the contract that `init` writes, unedited.

    python -m benchmarks.replay RESULTS CLONE... [--commits N]

For each clone: `init`; a first `check`, of the new contract itself; the last N commits of the main line, which
their maintainers accepted; and one sabotaged source file for each package and language. The clones are only read.
Each result is a file under RESULTS, and is not worked out again: delete a file or folder to repeat it.
"""

import argparse
import difflib
import json
import posixpath
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, call
from benchmarks.public_repositories import DEVELOPMENT, HELD_OUT

CONTRACT = "agent-contract.yaml"

# Files to sabotage are chosen here, and not by the product, so that its blind spots are not the benchmark's too.
MANIFESTS = {"pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml"}
LANGUAGES = {"py": "Python", "c": "C", "go": "Go", "rs": "Rust", "rb": "Ruby", "php": "PHP"}
LANGUAGES |= dict.fromkeys(["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx"], "JavaScript")
NOT_PRODUCT = re.compile(
    r"(^|/)(\.|_*(tests?|spec|docs?|examples?|bench\w*|scripts?|tools|fuzz\w*|profiler|fixtures?|dist)_*/)"
    r"|(^|/)(test[^/]*|conftest|setup|noxfile|runtests|bench\w*|types)\.\w+$"
    r"|[._-](test|test-d|spec|config|bench|d)\.\w+$"
)


@dataclass(frozen=True)
class Result:
    subject: str
    outcome: str
    """Of `init`: proven, unproven or error. Of `check`: passed, needs review, failed or no verdict."""
    reason: str
    seconds: float


@dataclass(frozen=True)
class Report:
    name: str
    init: Result
    first_check: Result | None
    commits: list[Result]
    sabotages: list[Result]

    @property
    def works_unedited(self) -> bool:
        accepted = self.first_check is not None and self.first_check.outcome == "passed"
        noticed = all(each.outcome == "failed" for each in self.sabotages)
        return self.init.outcome == "proven" and accepted and noticed


class Replay:
    def __init__(self, clone: Path, results: Path) -> None:
        self.name = clone.name.replace("+", "/")
        self.folder = results / clone.name.replace("+", "--")  # some bundlers cannot build under a +
        self.copy = self.folder / "checkout"
        if not self.copy.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            call("git", "clone", "--quiet", "--shared", clone, self.copy)

    def report(self, commits: int, *, sabotage: bool) -> Report:
        init = self._kept("init", self._init)
        if init.outcome == "error":
            return Report(self.name, init, None, [], [])
        first = self._kept("first-check", self._first_check)
        replayed = [
            self._kept(f"commit-{commit[:12]}", partial(self._commit, commit, parent))
            for commit, parent in self._main_line(commits)
        ]
        sabotaged = [
            self._kept(f"sabotage-{path.replace('/', '+')}", partial(self._sabotage, path))
            for path in (self._files_to_sabotage() if sabotage else [])
        ]
        return Report(self.name, init, first, replayed, sabotaged)

    def _kept(self, key: str, work: Callable[[str], Result]) -> Result:
        file = self.folder / f"{key}.json"
        if file.exists():
            return Result(**json.loads(file.read_text()))
        result = work(key)
        file.write_text(json.dumps(asdict(result), indent=1))
        print(f"{self.name} {key}: {result.outcome}, {result.seconds:.0f} s", file=sys.stderr, flush=True)
        return result

    def _git(self, *arguments: str) -> str:
        return call("git", *arguments, cwd=self.copy)

    def _agentcompat(self, key: str, *arguments: str | Path) -> tuple[int, str, float]:
        log, began = self.folder / f"{key}.log", time.perf_counter()
        with log.open("w") as output:
            done = subprocess.run(
                [AGENTCOMPAT, *arguments],
                cwd=self.copy,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        return done.returncode, log.read_text(), time.perf_counter() - began

    def _init(self, key: str) -> Result:
        written = self.copy / CONTRACT
        written.unlink(missing_ok=True)
        _, said, seconds = self._agentcompat(key, "init", "--candidate", "claude")
        if not written.exists():
            return Result("init", "error", said[-1000:], seconds)
        proven = "\n# Proven" in written.read_text()
        written.replace(self.folder / CONTRACT)
        return Result("init", "proven" if proven else "unproven", "" if proven else said[-1000:], seconds)

    def _first_check(self, key: str) -> Result:
        written = Path(shutil.copy(self.folder / CONTRACT, self.copy))
        try:
            return self._check(key, "the first check")
        finally:
            written.unlink()

    def _main_line(self, count: int) -> list[tuple[str, str]]:
        """Each commit with its first parent."""
        lines = self._git("log", "--first-parent", f"--max-count={count}", "--format=%H %P").splitlines()
        return [(words[0], words[1]) for words in map(str.split, lines) if len(words) > 1]

    def _commit(self, commit: str, parent: str, key: str) -> Result:
        subject = self._git("log", "-1", "--format=%h %s", commit).strip()
        return self._check(key, subject, *self._outside(), "--base", parent, "--head", commit)

    def _files_to_sabotage(self) -> list[str]:
        """The largest source file of each package and language."""
        entries = [entry.split("\t", 1) for entry in self._git("ls-tree", "-rlz", "HEAD").split("\0")[:-1]]
        sizes = {path: int(about.split()[3]) for about, path in entries if about.startswith("100")}
        packages = {"", *(posixpath.dirname(path) for path in sizes if posixpath.basename(path) in MANIFESTS)}
        largest = {}
        for path in sorted(sizes, key=sizes.__getitem__):
            if (language := LANGUAGES.get(path.rpartition(".")[2])) and not NOT_PRODUCT.search(path):
                package = max((each for each in packages if not each or path.startswith(f"{each}/")), key=len)
                largest[package, language] = path
        return sorted(largest.values())

    def _sabotage(self, path: str, key: str) -> Result:
        lines = (self.copy / path).read_bytes().splitlines(keepends=True)[:4]
        broken = [b"this is not ) source code\n", *lines]
        names = (f"a/{path}".encode(), f"b/{path}".encode())
        patch = self.folder / f"{key}.patch"
        patch.write_bytes(b"".join(difflib.diff_bytes(difflib.unified_diff, lines, broken, *names)))
        return self._check(key, path, *self._outside(), "--patch", patch)

    def _outside(self) -> tuple[str | Path, ...]:
        return "--contract", self.folder / CONTRACT, "--repo", self.copy

    def _check(self, key: str, subject: str, *arguments: str | Path) -> Result:
        output = self.folder / f"{key}.verdict"
        output.unlink(missing_ok=True)
        status, said, seconds = self._agentcompat(key, "check", *arguments, "--json-output", output)
        trials = json.loads(output.read_text())["trials"] if output.exists() else []
        if status not in (0, 1) or not trials:
            return Result(subject, "no verdict", said[-1000:], seconds)
        (trial,) = trials
        if status == 0:
            unopened = ", ".join((trial["tests"] or {}).get("unopened", []))
            return Result(subject, "passed", unopened and f"named as not opened: {unopened}", seconds)
        failed = [check for check in trial["checks"] if check["blocking"] and check["status"] == "fail"]
        reason = " ".join(f"{check['id']}: {check['message']}" for check in failed)
        return Result(subject, "needs review" if trial["needs_review"] else "failed", reason, seconds)


def print_table(reports: list[Report]) -> None:
    print("| Repository | `init` | First `check` | Commits | Sabotages refused |\n|---|---|---|---|---|")
    for report in reports:
        first = report.first_check.outcome if report.first_check else ""
        refused = sum(each.outcome == "failed" for each in report.sabotages)
        print(
            f"| {report.name} | {report.init.outcome}, {report.init.seconds:.0f} s | {first} "
            f"| {_tally(report.commits)} | {refused} of {len(report.sabotages)} |"
        )
    print(f"\nCommits: {_tally([each for report in reports for each in report.commits]) or 'none'}")
    print(f"Sabotages: {_tally([each for report in reports for each in report.sabotages]) or 'none'}")
    for title, names in (("development", DEVELOPMENT), ("held-out", HELD_OUT)):
        if group := [report for report in reports if report.name in names]:
            proven = sum(report.init.outcome == "proven" for report in group)
            working = sum(report.works_unedited for report in group)
            print(
                f"Of {len(group)} {title} repositories, `init` proved {proven}; "
                f"{working} also passed the first check and refused every sabotage"
            )


def print_surprises(reports: list[Report]) -> None:
    for report in reports:
        checks = filter(None, [report.first_check, *report.commits])
        surprises = [("", report.init)] if report.init.outcome != "proven" else []
        surprises += [("", each) for each in checks if each.outcome != "passed"]
        surprises += [("sabotage of ", each) for each in report.sabotages if each.outcome != "failed"]
        for kind, each in surprises:
            print(
                f"\n{report.name}, {kind}{each.subject}: {each.outcome}\n    {' '.join(each.reason.split())}"
            )


def _tally(results: list[Result]) -> str:
    counts = Counter(each.outcome for each in results)
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("clones", type=Path, nargs="+", help="folders named OWNER+NAME")
    parser.add_argument("--commits", type=int, default=0, help="how many to replay in each repository")
    parser.add_argument("--no-sabotage", action="store_true")
    options = parser.parse_args()
    replays = (Replay(clone.resolve(), options.results.resolve()) for clone in options.clones)
    reports = [replay.report(options.commits, sabotage=not options.no_sabotage) for replay in replays]
    print_table(reports)
    print_surprises(reports)


if __name__ == "__main__":
    main()
