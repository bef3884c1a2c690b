"""Convert between a file as committed and as checked out: line endings, $Id$ and encodings."""

import re
from collections.abc import Mapping
from pathlib import Path

from agentcompat.common.errors import PatchError
from agentcompat.common.files import EXECUTABLE, REGULAR, File, Files
from agentcompat.git.disk import write_to_disk
from agentcompat.git.ignoring import governing
from agentcompat.git.program import GitError, fields, git, scratch_repository, terminated
from agentcompat.git.tree import FOLDER, CommitTree, EditedTree, TreeEntry, read_files


def as_committed(tree: CommitTree, files: Files, autocrlf: str = "false") -> dict[str, File | None]:
    rules, plain = _rules_for(tree, files)
    if not re.search(b"ident|encoding", b"".join(rules.values())):
        converting = autocrlf != "false" or re.search(b"text|eol|crlf", b"".join(rules.values()))
        plain = {path: file for path, file in plain.items() if converting and b"\r\n" in file.content}
    if not plain:
        return dict(files)
    with scratch_repository(tree.repository.object_format, tree.object_folders()) as folder:
        # Git leaves the line endings of a file that was committed with CRLF.
        fill_index(folder, tree.entries(plain))
        _add(folder, plain, rules, "-c", f"core.autocrlf={autocrlf}")
        converted = read_files(read_index(folder), folder / ".git")
    return {**files, **{path: File(converted[path].content, file.mode) for path, file in plain.items()}}


def as_checked_out(tree: CommitTree, files: Files) -> dict[str, File | None]:
    rules, plain = _rules_for(tree, files)
    if not plain or not re.search(b"ident|encoding|crlf", b"".join(rules.values())):
        return dict(files)
    with scratch_repository(tree.repository.object_format) as folder:
        _add(folder, plain, {})
        for path in plain:
            (folder / path).unlink()
        _write_rules(folder, rules)
        git("checkout-index", "--all", cwd=folder)
        return {
            **files,
            **{path: File((folder / path).read_bytes(), file.mode) for path, file in plain.items()},
        }


def _rules_for(tree: CommitTree, files: Files) -> tuple[dict[str, bytes], dict[str, File]]:
    plain = {
        path: file
        for path, file in files.items()
        if file and file.mode in (REGULAR, EXECUTABLE) and ".gitattributes" not in path.split("/")
    }
    # As for `git add`, a .gitattributes that comes with the files already counts.
    return governing(EditedTree(tree, files), ".gitattributes", plain) if plain else {}, plain


def _write_rules(folder: Path, rules: Mapping[str, bytes]) -> None:
    for path, content in rules.items():
        write_to_disk(folder, path, File(content))


def _add(folder: Path, files: Mapping[str, File], rules: Mapping[str, bytes], *settings: str) -> None:
    _write_rules(folder, rules)
    for path, file in files.items():
        write_to_disk(folder, path, file)
    try:
        git(
            *settings,
            "update-index",
            "--add",
            "--replace",
            "-z",
            "--stdin",
            cwd=folder,
            stdin=terminated(files),
        )
    except GitError as error:
        if re.search("encod|BOM", error.message):
            raise PatchError(f"a file is not in the encoding that .gitattributes gives it: {error}") from None
        raise


def fill_index(folder: Path, entries: Mapping[str, TreeEntry]) -> None:
    lines = [f"{mode:o} {sha}\t{path}" for path, (mode, sha) in sorted(entries.items()) if mode != FOLDER]
    if lines:
        git("update-index", "-z", "--index-info", cwd=folder, stdin=terminated(lines))


def read_index(folder: Path) -> dict[str, TreeEntry]:
    split = (line.partition("\t") for line in fields(git("ls-files", "-z", "--stage", cwd=folder)))
    return {path: TreeEntry(int(about[:6], 8), about.split()[1]) for about, _, path in split}
