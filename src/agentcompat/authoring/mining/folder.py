"""The folder of mined tasks. A task appears in it whole, and is never written to again."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentcompat.authoring.mining.candidates import Candidate
from agentcompat.authoring.mining.prompt import Prompt
from agentcompat.authoring.mining.proof import Proof
from agentcompat.authoring.task_folder import (
    TASK,
    free_folder,
    hidden_sources,
    install_entries,
    repo_from,
    task_yaml,
    write_folder,
)
from agentcompat.common.files import SYMLINK, File

DRAFT = "draft.yaml"
_ORIGIN = "origin.json"  # apart from the task, so that no edit of that has its commit mined again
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
    folder = free_folder(out, prompt.title, f"change-{commit.date}")
    links = {
        path: file.content.decode(errors="replace") for path, file in hidden.items() if file.mode == SYMLINK
    }
    sources = hidden_sources(path for path in hidden if path not in links)
    task = {
        "name": folder.name,
        "prompt": prompt.text,
        "repo": repo_from(folder, repo),
        "commit": commit.parent,
        "install": install_entries(proof.install),
        "instructions": "HEAD",
        "acceptance": {
            "files": sources,
            **({"links": links} if links else {}),
            **({"inline": candidate.task.inline_tests} if candidate.task.inline_tests else {}),
            "command": proof.commands[0] if len(proof.commands) == 1 else proof.commands,
        },
        "editable_tests": candidate.editable + proof.also_editable,
        "verification": {"known_failures": proof.known_failures} if proof.known_failures else None,
        "solution": "solution.patch",
        "metadata": {
            "mined_from": commit.sha,
            "date": commit.date,
            **({"prompt_by": prompt.written_by} if prompt.written_by else {}),
            "fail_before": list(proof.fail_before)[:_MOST_TESTS_NAMED],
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
        **{source: hidden[path] for path, source in sources.items()},
    }
    write_folder(folder, files)
    return Mined(folder, commit.sha, list(commit.brought_in or ()), candidate.code_digest, prompt.lacks)
