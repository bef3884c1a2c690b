"""Write and apply patches, in repositories that hold only the paths concerned."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping

from agentcompat.common.errors import PatchError
from agentcompat.common.files import File, Files
from agentcompat.common.machine import is_out_of_space
from agentcompat.git.attributes import fill_index, read_index
from agentcompat.git.disk import check_paths, check_size
from agentcompat.git.program import GitError, fields, git, quoted, scratch_repository
from agentcompat.git.tree import FOLDER, GITLINK, CommitTree, TreeEntry, is_safe, parents, read_files


def unquoted(written: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(written[1:-1])[0] if written.startswith(b'"') else written)


def file_commands(files: Files) -> Iterator[bytes]:
    """The `git fast-import` commands that write these files. Deletions are left out."""
    for path, file in files.items():
        if file and file.mode == GITLINK:
            yield b"M %o %s %s\n" % (file.mode, file.content, quoted(path))
        elif file:
            yield b"M %o inline %s\ndata %d\n" % (file.mode, quoted(path), len(file.content))
            yield file.content


def write_patch(tree: CommitTree, edits: Mapping[str, File | None]) -> tuple[bytes, dict[str, str]]:
    """The patch, and the old path of each file that it renames."""
    if not edits:
        return b"", {}
    header = b"commit refs/heads/main\ncommitter a <a> 0 +0000\ndata 0\n"
    stream = [header]
    for path, entry in tree.entries(edits).items():
        if entry.mode != FOLDER:
            stream.append(b"M %o %s %s\n" % (entry.mode, entry.sha.encode(), quoted(path)))
    stream += [header, b"deleteall\n", *file_commands(edits)]
    with scratch_repository(tree.repository.object_format, tree.object_folders()) as folder:
        git("-c", "pack.compression=0", "fast-import", "--quiet", cwd=folder, stdin=b"".join(stream))
        options = ("-z", "-r", "-M", "--raw", "--patch", "--binary", "--full-index")
        summary, _, patch = git("diff-tree", *options, "main~", "main", cwd=folder).partition(b"\0\0")
    check_size(len(patch), "the change")
    renames = {}
    words = iter(fields(summary + b"\0"))
    for about in words:
        path = next(words)
        if about.rpartition(" ")[2].startswith("R"):
            renames[next(words)] = path
    return patch, renames


def apply_patch(tree: CommitTree, patch: bytes, *, fuzzy: bool = False) -> dict[str, File | None]:
    """What the patch leaves at each path that it changes. Nothing of it is written to a working tree.

    With `fuzzy`, the lines around a change need not match.
    """
    check_size(len(patch), "the patch")
    unpacked = re.findall(rb"\nGIT binary patch\r?\n(?:literal|delta) (\d{1,30})", patch)
    check_size(sum(map(int, unpacked)), "the patch's binary content")
    patch = _as_git_wrote_it(patch)
    if not patch.strip():
        return {}
    with scratch_repository(tree.repository.object_format, tree.object_folders()) as folder:
        try:
            counts = fields(git("apply", "--numstat", "-z", cwd=folder, stdin=patch))
            named = {line.split("\t", 2)[2] for line in counts}
            check_paths(named)
            sources = re.findall(rb"\n(?:rename from|rename old|copy from) (.+)", patch)
            before = _concerned(tree, named | set(map(_source, sources)))
            fill_index(folder, before)
            git(
                "-c",
                "core.looseCompression=0",
                "apply",
                "--cached",
                "--whitespace=nowarn",
                *(["-C0"] if fuzzy else []),
                cwd=folder,
                stdin=patch,
            )
        except GitError as error:
            if is_out_of_space(error):
                raise
            raise PatchError(f"the patch does not apply to commit {tree.commit[:10]}: {error}") from None
        after = read_index(folder)
        changed = {path: entry for path, entry in after.items() if entry != before.get(path)}
        if re.search(rb"\n(delta \d|copy from )", patch):  # deltas and copies can expand hugely
            asked = "".join(f"{entry.sha}\n" for entry in changed.values()).encode()
            sizes = git("cat-file", "--batch-check=%(objectsize)", cwd=folder, stdin=asked).split()
            check_size(sum(int(size) for size in sizes if size.isdigit()), "what the patch makes")
        return dict.fromkeys(before.keys() - after.keys()) | read_files(changed, folder / ".git")


def _source(written: bytes) -> str:
    try:
        return unquoted(written)
    except ValueError:
        raise PatchError(
            f"the patch names a path that git could not have written: {written[:200]!r}"
        ) from None


def _as_git_wrote_it(patch: bytes) -> bytes:
    """Undo a BOM or CRLF that an editor added. A CR after a header line is the editor's, and never the files'."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    header = re.search(rb"^(diff --git |\+\+\+ ).*", patch, re.MULTILINE)
    return patch.replace(b"\r\n", b"\n") if header and header[0].endswith(b"\r") else patch


def _concerned(tree: CommitTree, named: set[str]) -> dict[str, TreeEntry]:
    """The entries at the named paths, and those above or below that could be in their way."""
    if unsafe := sorted(path for path in named if not is_safe(path)):
        raise PatchError(f"the patch reaches outside the repository's files: {unsafe[0]!r}")
    entries = tree.entries(named | {folder for path in named for folder in parents(path)})
    if folders := tuple(f"{path}/" for path in named if path in entries and entries[path].mode == FOLDER):
        entries |= {path: entry for path, entry in tree.listing.items() if path.startswith(folders)}
    return {
        path: entry
        for path, entry in entries.items()
        if entry.mode != FOLDER and (entry.mode != GITLINK or path in named)
    }
