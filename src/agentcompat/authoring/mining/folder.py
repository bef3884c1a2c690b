"""The folder of mined tasks. A task appears in it whole, and is never written to again."""

import json
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from agentcompat.authoring.mining.candidates import Candidate
from agentcompat.authoring.mining.prompt import Prompt
from agentcompat.authoring.mining.proof import Proof
from agentcompat.authoring.task_folder import hidden_sources, task_yaml, write_folder
from agentcompat.common.files import File
from agentcompat.config.references import is_git_url
from agentcompat.git.mirror import without_credentials

TASK, DRAFT = "task.yaml", "draft.yaml"
_ORIGIN = "origin.json"  # apart from the task, so that no edit of that has its commit mined again
_NAME_CHARACTERS = 50
_MOST_TESTS_NAMED = 20


@dataclass(frozen=True)
class Mined:
    folder: Path
    commit: str
    merged: list[str]
    code_digest: str
    lacks: str | None

    @property
    def is_draft(self) -> bool:
        return not (self.folder / TASK).exists()


def already_mined(out: Path) -> list[Mined]:
    found = []
    for origin in sorted(out.glob(f"[!.]*/{_ORIGIN}")):
        with suppress(ValueError, TypeError):  # someone else's file
            found.append(Mined(origin.parent, **json.loads(origin.read_bytes())))
    return found


def write_task(out: Path, candidate: Candidate, proof: Proof, prompt: Prompt, repo: str | None) -> Mined:
    """`repo` is given where it is not the contract's."""
    commit, hidden = candidate.commit, candidate.task.hidden_tests
    slug = _slug(prompt.title) or f"change-{commit.date}"
    name = next(
        name for n in count(1) if not os.path.lexists(out / (name := slug if n == 1 else f"{slug}-{n}"))
    )
    if repo:
        repo = without_credentials(repo) if is_git_url(repo) else os.path.relpath(repo, out / name)
    sources = hidden_sources(hidden)
    task = {
        "name": name,
        "prompt": prompt.text,
        "repo": repo,
        "commit": commit.parent,
        "instructions": "HEAD",
        "acceptance": {
            "files": sources,
            "command": proof.commands[0] if len(proof.commands) == 1 else proof.commands,
        },
        "editable_tests": candidate.editable + proof.also_editable,
        "verification": {"known_failures": proof.known_failures} if proof.known_failures else None,
        "solution": "solution.patch",
        "metadata": {
            "mined_from": commit.sha,
            "date": commit.date,
            "fail_before": proof.fail_before[:_MOST_TESTS_NAMED],
        },
    }
    text = task_yaml(task)
    if prompt.lacks:
        text = f"# Set aside: {prompt.lacks}.\n# Write the prompt, then rename this file to {TASK}.\n{text}"
    origin = {
        "commit": commit.sha,
        "merged": list(commit.brought_in or ()),
        "code_digest": candidate.code_digest,
        "lacks": prompt.lacks,
    }
    files = {
        DRAFT if prompt.lacks else TASK: File(text.encode()),
        "solution.patch": File(candidate.solution.patch()),
        _ORIGIN: File(json.dumps(origin, indent=1).encode() + b"\n"),
        **{sources[path]: file for path, file in hidden.items()},
    }
    write_folder(out / name, files)
    return Mined(out / name, commit.sha, list(commit.brought_in or ()), candidate.code_digest, prompt.lacks)


def _slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower().replace("'", "")
    slug = "-".join(re.findall("[a-z0-9]+", plain))
    return slug if len(slug) <= _NAME_CHARACTERS else slug[: _NAME_CHARACTERS + 1].rpartition("-")[0]
