"""Take a start commit to the workers: its ancestors and their tags, its submodules and its LFS files."""

import tarfile
from dataclasses import dataclass
from pathlib import Path

from agentcompat.common.digest import digest
from agentcompat.common.temporary import temporary_folder
from agentcompat.git import lfs
from agentcompat.git.program import GitError, create_git_dir, fields, git
from agentcompat.git.repository import Repository
from agentcompat.git.start import Start
from agentcompat.git.submodules import declared
from agentcompat.git.tree import CommitTree
from agentcompat.runs.cluster.bundles import Bundle, unpacked


@dataclass(frozen=True)
class StartReference:
    key: str
    commit: str
    source: str
    object_format: str
    checkout: Path | None


class StartSender:
    """A commit's bundle holds its ancestors, so tasks from one history share what was sent."""

    def __init__(self) -> None:
        self._sent: list[tuple[Start, Bundle]] = []

    def send(self, start: Start) -> tuple[StartReference, Bundle]:
        bundle = next((bundle for sent, bundle in self._sent if _contains(sent, start)), None)
        if bundle is None:
            bundle = Bundle(digest("start", _identity(start.tree)), lambda tar: _fill(tar, start.tree))
            self._sent.append((start, bundle))
        object_format = start.repository.object_format
        return StartReference(bundle.key, start.commit, start.source, object_format, start.checkout), bundle


def receive_start(reference: StartReference) -> Start:
    def is_sound(git_dir: Path) -> bool:
        try:
            git("rev-list", "--quiet", "--objects", "--no-walk", reference.commit, "--", git_dir=git_dir)
        except GitError:
            return False
        return True

    entry, git_dir = unpacked(reference.key, is_sound)
    # The checkout is the coordinator's. Its path says which committed files are withheld from agents.
    repository = Repository(git_dir, git_dir, reference.object_format, reference.checkout, cached=entry)
    return Start(reference.commit, reference.source, repository)


def _contains(sent: Start, other: Start) -> bool:
    if sent.repository != other.repository:
        return False
    # An earlier commit's submodules and LFS files need not be among a later one's.
    if sent.commit != other.commit and (other.tree.submodules or _uses_lfs(other.tree)):
        return False
    return not other.repository.git("rev-list", "-1", other.commit, f"^{sent.commit}", "--")


def _identity(tree: CommitTree) -> object:
    submodules = {path: inner and _identity(inner) for path, inner in tree.submodules.items()}
    return tree.commit, _tags(tree), tree.repository.shallow(), submodules


def _tags(tree: CommitTree) -> bytes:
    """The tags on the commit's ancestors, as lines of a packed-refs file."""
    form = "--format=%(objectname) %(refname)"
    return tree.repository.git("for-each-ref", form, f"--merged={tree.commit}", "refs/tags")


def _fill(tar: tarfile.TarFile, tree: CommitTree) -> None:
    with temporary_folder() as folder:
        _export(tree, folder / "repository")
        tar.add(folder / "repository", ".")
    for sha, content in _lfs_contents(tree).items():
        tar.add(content.resolve(), f"lfs/objects/{sha[:2]}/{sha[2:4]}/{sha}")


def _export(tree: CommitTree, git_dir: Path) -> None:
    repository, tags = tree.repository, _tags(tree)
    create_git_dir(git_dir, repository.object_format)
    (git_dir / "objects/pack").mkdir()
    if shallow := repository.shallow():
        (git_dir / "shallow").write_text("".join(f"{commit}\n" for commit in shallow))
    wanted = b"\n".join([tree.commit.encode(), *tags.split()[::2], b""])
    # Run from the new repository, since git puts temporary files in its own and the user's is only read.
    git(
        *("pack-objects", "--quiet", "--revs", "--missing=allow-any", git_dir / "objects/pack/pack"),
        git_dir=git_dir,
        stdin=wanted,
        env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repository.objects)},
    )
    (git_dir / "packed-refs").write_bytes(tags)
    (git_dir / "HEAD").write_text(f"{tree.commit}\n")
    for path, inner in tree.submodules.items():
        if inner:
            name, _ = declared(repository, tree.commit).get(path, (path, None))
            _export(inner, git_dir / "modules" / name)


def _uses_lfs(tree: CommitTree) -> bool:
    attributes = tree.files(path for path in tree.paths() if path.endswith(".gitattributes"))
    return any(file and b"filter=lfs" in file.content for file in attributes.values())


def _lfs_contents(tree: CommitTree) -> dict[str, Path]:
    """The file that holds each pointer's content, by its SHA-256."""
    if not _uses_lfs(tree):
        return {}
    lfs.fetch_content(tree)
    pointers = {
        path: sha
        for path, file in tree.files(_mentioning_a_digest(tree)).items()
        if file and (sha := lfs.pointed_at(file.content))
    }
    return {sha: found for path, sha in pointers.items() if (found := lfs.find_content(tree, path, sha))}


def _mentioning_a_digest(tree: CommitTree) -> list[str]:
    found = tree.repository.git("grep", "-zlI", "^oid sha256:", tree.commit, "--", statuses=(0, 1))
    inner = (
        f"{folder}/{path}"
        for folder, submodule in tree.submodules.items()
        if submodule
        for path in _mentioning_a_digest(submodule)
    )
    return [*(name.partition(":")[2] for name in fields(found)), *inner]
