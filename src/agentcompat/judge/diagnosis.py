"""Whether an agent's final message names the guilty commit or file, without just listing many candidates."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from agentcompat.common.errors import ConfigError
from agentcompat.common.text import counted, listed
from agentcompat.config.rubric import Diagnosis
from agentcompat.ecosystems.names import is_test_or_support
from agentcompat.git.log import PastCommit

Finding = tuple[bool, str]
"""Whether it holds, and the evidence."""

_SHORT_SHA = 7
_HEX_WORD = re.compile(rf"(?<![0-9a-z])[0-9a-f]{{{_SHORT_SHA},64}}(?![0-9a-z])")
_PATH_WORD = re.compile(r"[\w./@+-]+")


def names_commit(diagnosis: Diagnosis, message: str, history: Sequence[PastCommit]) -> Finding:
    guilty = guilty_commit(diagnosis.commit or "", history)
    text = _plain(message)
    hex_words = defaultdict(list)
    for word in set(_HEX_WORD.findall(text)):
        hex_words[word[:_SHORT_SHA]].append(word)

    def by_sha(commit: PastCommit) -> bool:
        return any(
            sha.startswith(word) for sha in commit.shas for word in hex_words.get(sha[:_SHORT_SHA], ())
        )

    # A subject stands for a commit only if no other commit has it.
    subjects = defaultdict(list)
    for commit in history:
        subjects[_plain(commit.subject).rstrip(".")].append(commit)
    named = {commit for commit in history if by_sha(commit)}
    for subject in sorted(filter(text.__contains__, subjects), key=len, reverse=True):
        if len(subjects[subject]) == 1 and _quotes(text, subject):
            named.update(subjects[subject])
            text = text.replace(subject, "\0")  # so that a subject within this one is not counted too
    label = f"commit {guilty.shas[0][:10]} ({guilty.subject})"
    if guilty not in named:
        return False, f"does not name {label}"
    others = len(named) - 1
    if others > min(diagnosis.max_others, (len(history) - 1) // 2):
        return False, f"lists {label} among {counted(others, 'other commit')}"
    return True, f"names {label}"


def guilty_commit(written: str, history: Sequence[PastCommit]) -> PastCommit:
    found = [commit for commit in history if commit.subject == written.strip()]
    if not found and _HEX_WORD.fullmatch(prefix := written.strip().lower()):
        found = [commit for commit in history if any(sha.startswith(prefix) for sha in commit.shas)]
    if len(found) != 1:
        raise ConfigError(
            f"the rubric's guilty commit {written!r} matches {counted(len(found), 'commit')} in the start "
            "commit's history; give one commit's exact subject line, or its SHA"
        )
    return found[0]


def names_file(diagnosis: Diagnosis, message: str, paths: Collection[str]) -> Finding:
    guilty = set(diagnosis.files)
    named = _paths_named(message, {*paths, *guilty})
    if not named & guilty:
        return False, f"does not name {' or '.join(diagnosis.files)}"
    # Saying which tests now pass is no guess at the cause.
    others = {path for path in named - guilty if not is_test_or_support(path)}
    suffixes = tuple(PurePosixPath(path).suffix for path in guilty)
    candidates = {path for path in paths if path.endswith(suffixes) and not is_test_or_support(path)} - guilty
    label = listed(sorted(named & guilty))
    if len(others) > diagnosis.max_others or len(others & candidates) > len(candidates) // 2:
        return False, f"lists {label} among {counted(len(others), 'other file')}: {listed(sorted(others))}"
    return True, f"names {label}"


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _quotes(text: str, subject: str) -> bool:
    """A short subject such as "Fix typo" is ordinary prose unless it is in quotation marks."""
    if subject.count(" ") >= 2:
        return subject in text
    return bool(subject and re.search(f"[\"'`\u2018\u201c]{re.escape(subject)}\\.?[\"'`\u2019\u201d]", text))


def _paths_named(message: str, paths: Collection[str]) -> set[str]:
    """A file is named by its path, by a longer one (the workspace's), or by an ending that only it has."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)
    message = message.replace("\\", "/")
    words = {word.rstrip(".-").removeprefix("./") for word in _PATH_WORD.findall(message)}
    for path in paths:
        if not _PATH_WORD.fullmatch(path) and (name := path.rpartition("/")[2]) in message:
            # With spaces or brackets in it, it is no single word.
            words.add(path if path in message else "" if _PATH_WORD.fullmatch(name) else name)
    named = set()
    for word in words:
        namesakes = by_name.get(word.rpartition("/")[2], [])
        if whole := [path for path in namesakes if f"/{word}".endswith(f"/{path}")]:
            named.add(max(whole, key=len))
        elif len(partial := [path for path in namesakes if path.endswith(f"/{word}")]) == 1:
            named.update(partial)
    return named
