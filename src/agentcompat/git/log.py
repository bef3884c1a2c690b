"""The commits that lead to a start commit, as a diagnosis may name them."""

from dataclasses import dataclass

from agentcompat.git.program import fields
from agentcompat.git.rewriting import other_shas
from agentcompat.git.start import Start


@dataclass(frozen=True)
class PastCommit:
    shas: tuple[str, ...]
    """Its SHA, then any that it has in workspaces whose history was rewritten."""
    subject: str


def commits_seen(start: Start) -> list[PastCommit]:
    entries = fields(
        start.repository.git("log", "-z", "--encoding=UTF-8", "--format=%H %B", start.commit, "--")
    )
    others = other_shas(start)
    return [
        PastCommit((sha, *others.get(sha, ())), message.strip().partition("\n")[0].strip())
        for sha, _, message in (entry.partition(" ") for entry in entries)
    ]
