"""The issues and pull requests that a commit's message names, where a forge is in reach."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from agentcompat.forge.client import Forge
from agentcompat.forge.transport import ForgeError
from agentcompat.git.repository import Repository

MOST_LINKED = 4

Lookup = Callable[[Sequence[str]], tuple[list[str], list[str]]]
"""From a change's messages to the titles and bodies of the issues, and of the pull request, that they name."""

_CLOSES = r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):? +"
_PULL_REQUEST = re.compile(r"\A.*\(#(\d{1,9})\)(?: from .*)?$|\AMerge pull request #(\d{1,9})", re.MULTILINE)
_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]*@)?([\w.-]+)(?::\d+)?[:/](?:.*/)?(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?")


@contextmanager
def open_lookup(repository: Repository, notice: Callable[[str], None]) -> Iterator[Lookup]:
    """Asks only the forge that the environment names, and only if one of the repository's remotes is there."""
    forge = Forge.from_environment()
    if forge is None:
        yield lambda _: ([], [])
        return
    with forge:
        repo = _name_on(forge, repository)
        if repo is None:
            notice(
                f"No remote of this repository is on {forge.web_url}, so prompts come from commit messages alone."
            )
        yield _Linked(forge, repo, notice).texts


def _name_on(forge: Forge, repository: Repository) -> str | None:
    listing = repository.git("config", "--local", "--get-regexp", r"^remote\..*\.url$", statuses=(0, 1))
    urls = dict(line.partition(" ")[::2] for line in listing.decode(errors="replace").splitlines())
    # A fork's issues are upstream.
    for url in (
        repository.url,
        urls.get("remote.upstream.url"),
        urls.get("remote.origin.url"),
        *urls.values(),
    ):
        if (found := _REMOTE.fullmatch(url or "")) and found[1].lower() == urlsplit(forge.web_url).hostname:
            return found[2]
    return None


class _Linked:
    def __init__(self, forge: Forge, repo: str | None, notice: Callable[[str], None]) -> None:
        self._forge, self._repo, self._notice = forge, repo, notice

    def texts(self, messages: Sequence[str]) -> tuple[list[str], list[str]]:
        pulls = [int(found[1] or found[2]) for found in map(_PULL_REQUEST.search, messages) if found]
        read = {number: self._text(number) for number in pulls[:1]}
        closes = re.compile(rf"{_CLOSES}(?:#|\S*/{re.escape(self._repo or '')}/issues/)(\d{{1,9}})\b")
        closed = dict.fromkeys(
            int(number) for text in (*messages, *read.values()) for number in closes.findall(text)
        )
        issues = [self._text(number) for number in list(closed)[:MOST_LINKED] if number not in read]
        return list(filter(None, issues)), list(filter(None, read.values()))

    def _text(self, number: int) -> str:
        if self._repo is None:
            return ""
        try:
            issue = self._forge.issue(self._repo, number)  # a pull request is an issue too
        except ForgeError as error:
            if error.status not in (404, 410):
                self._repo = None
                self._notice(f"Prompts now come from commit messages alone: {error}")
            return ""
        return self._forge.redacted(f"{issue.title}\n\n{issue.body}")
