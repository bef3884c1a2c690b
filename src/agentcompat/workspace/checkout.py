"""Make an ordinary checkout, with its submodules and LFS files."""

import shutil
from pathlib import Path

from agentcompat.common.cache import CacheEntry
from agentcompat.common.errors import InfraError
from agentcompat.common.files import SYMLINK
from agentcompat.common.text import listed
from agentcompat.git import lfs
from agentcompat.git.disk import status_of
from agentcompat.git.ignoring import ALWAYS_IGNORED
from agentcompat.git.program import fields, git, terminated
from agentcompat.git.tree import CommitTree
from agentcompat.workspace.history import lines
from agentcompat.workspace.history_filter import HistoryFilter, history_without

MARKER = ".git/agentcompat-workspace"

# A restored file has its old mtime but a new inode and ctime, and must still count as unchanged.
_CONFIG = """\
[core]
	bare = false
	checkStat = minimal
	trustctime = false
[gc]
	auto = 0
[user]
	name = agent
	email = agent@agentcompat.invalid
"""
_LFS_CONFIG = """\
[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
"""


def check_out(tree: CommitTree, history_filter: HistoryFilter, cached: CacheEntry, root: Path) -> None:
    """Check out into an empty folder.

    We never run git there once other code has, since that could have changed its settings.
    """
    with history_without(tree, history_filter, cached) as history:
        history.write(root / ".git")
    with (root / ".git/config").open("a") as config:
        config.write(_CONFIG)
    (root / ".git/info/exclude").write_bytes(lines(ALWAYS_IGNORED))
    (root / MARKER).write_text(f"{tree.commit}\n")
    git("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD", cwd=root)
    _fill_in_lfs(tree, root)
    for path, submodule in tree.submodules.items():
        if submodule and (root / path).is_dir():
            check_out(submodule, history_filter.submodules.get(path, HistoryFilter()), cached, root / path)


def _fill_in_lfs(tree: CommitTree, root: Path) -> None:
    asked = ("ls-files", "-z", "--", ":(attr:filter=lfs)")
    pointers = {
        path: sha
        for path in fields(git(*asked, cwd=root, env={"GIT_LITERAL_PATHSPECS": "0"}))
        if (status := status_of(root, path)) and status.st_mode & SYMLINK != SYMLINK
        if 0 < status.st_size <= lfs.LARGEST_POINTER and (root / path).is_file()
        if (sha := lfs.pointed_at((root / path).read_bytes()))
    }
    if not all(lfs.find_content(tree, path, sha) for path, sha in pointers.items()):
        lfs.fetch_content(tree)
    missing = []
    for path, sha in pointers.items():
        if content := lfs.find_content(tree, path, sha):
            shutil.copyfile(content, root / path)
        elif lfs.is_checked_out_as_pointer(tree, path, sha):
            continue  # the user works without it too
        else:
            missing.append(path)
    if missing:
        advice = f"run `git lfs fetch origin {tree.commit}` in the repository"
        raise InfraError("setup", f"the content of LFS files is missing ({listed(missing)}); {advice}")
    if pointers and shutil.which("git-lfs"):
        with (root / ".git/config").open("a") as config:
            config.write(_LFS_CONFIG)
        git("update-index", "-z", "--stdin", cwd=root, stdin=terminated(pointers))
