"""Take files out of a history. Commits from before the first of them keep their SHAs."""

import io
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from agentcompat.common.cache import CacheEntry, read_sealed, write_sealed
from agentcompat.common.digest import digest
from agentcompat.git.patches import unquoted
from agentcompat.git.program import git
from agentcompat.git.start import Start

_NO_MESSAGE = b"Update files\n"


def rewrite(
    folder: Path, head: str, first: Collection[str], drops: Callable[[str, str], bool]
) -> dict[str, str]:
    """The new SHA of each commit from `first` on, in a scratch repository. `drops` takes a path and a blob.

    The commits in `first` lose their messages too, since those describe what is dropped.
    """
    affected, kept = set(first), set()
    for line in (
        git("rev-list", "--topo-order", "--reverse", "--parents", head, cwd=folder).decode().splitlines()
    ):
        commit, *parents = line.split()
        if commit in affected or not affected.isdisjoint(parents):
            affected.add(commit)
            kept.update(parents)
    git("update-ref", "refs/heads/main", head, cwd=folder)
    options = ("--no-data", "--reference-excluded-parents", "--show-original-ids", "--reencode=no")
    stream = git(
        "fast-export", *options, "refs/heads/main", *(f"^{each}" for each in kept - affected), cwd=folder
    )
    originals: list[str] = []
    filtered = b"".join(_without(io.BytesIO(stream), drops, set(first), originals))
    options = ("--quiet", "--force", "--date-format=raw-permissive", "--export-marks=marks")
    git("fast-import", *options, cwd=folder, stdin=filtered)
    marks = dict(line.split() for line in (folder / "marks").read_text().splitlines())
    return {original: marks[f":{number}"] for number, original in enumerate(originals, 1)}


def _without(
    stream: io.BytesIO, drops: Callable[[str, str], bool], silenced: set[str], originals: list[str]
) -> Iterator[bytes]:
    for line in stream:
        if line.startswith(b"data "):
            line += stream.read(int(line[5:]))
            if originals[-1] in silenced:
                line = b"data %d\n%s" % (len(_NO_MESSAGE), _NO_MESSAGE)
        elif line.startswith(b"original-oid "):
            originals.append(line.split()[1].decode())
        elif line.startswith(b"M "):
            _, _, blob, path = line.split(b" ", 3)
            if drops(unquoted(path[:-1]), blob.decode()):
                line = b"D " + path
        yield line


def peeled(folder: Path, tags: dict[str, str]) -> dict[str, str]:
    """The commit that each tag points to. For a tag on anything else, the value is git's error text."""
    asked = "".join(f"{sha}^{{commit}}\n" for sha in tags.values()).encode()
    answers = git("cat-file", "--batch-check=%(objectname)", cwd=folder, stdin=asked) if tags else b""
    return dict(zip(tags, answers.decode().splitlines(), strict=True))


def moved_tags(folder: Path, tags: dict[str, str], renamed: dict[str, str]) -> dict[str, str]:
    """The same tags, on the rewritten commits. An annotated one stays annotated, for `git describe`."""
    moved = dict(tags)
    for name, target in peeled(folder, tags).items():
        sha = tags[name]
        if target == sha:
            moved[name] = renamed.get(sha, sha)
        elif target in renamed:
            rest = git("cat-file", "tag", sha, cwd=folder).split(b"\n", 2)[2]
            tag = b"object %s\ntype commit\n%s" % (renamed[target].encode(), rest)
            written = git("hash-object", "-t", "tag", "-w", "--literally", "--stdin", cwd=folder, stdin=tag)
            moved[name] = written.decode().strip()
    return moved


def record_renamed(cached: CacheEntry, head: str, renamed: dict[str, str]) -> None:
    write_sealed(cached.folder / "rewritten" / head / digest(renamed), renamed)


def other_shas(start: Start) -> dict[str, list[str]]:
    """The SHAs that each commit has in this machine's workspaces of the start commit, where they differ."""
    others: dict[str, list[str]] = {}
    for record in sorted((start.repository.cache().folder / "rewritten" / start.commit).glob("*")):
        for original, sha in (read_sealed(record) or {}).items():
            others.setdefault(original, []).append(sha)
    return others
