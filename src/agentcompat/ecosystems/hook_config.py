"""Where the hooks of one test command are, where they write, and what they are asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Selection = Mapping[str, Sequence[str]]
"""The tests to run: for each file, the `Case.function` of its tests. An empty list means the whole file."""


@dataclass(frozen=True)
class HookConfig:
    """The folders of one command's run. They have the same paths inside the sandbox."""

    hooks: Path
    reports: Path
    root: Path
    """The workspace as the command sees it."""
    canary: str
    """The random part of the canary test's name; empty to run no canary."""
    only: Selection | None
    """Run only these tests, to save time. A runner that cannot select them runs more."""

    @property
    def fallback_report(self) -> Path:
        """For a runner that the hooks cannot reach, but that can be told to write JUnit."""
        return self.reports / "fallback.xml"

    @property
    def forgiven(self) -> bool:
        """Whether a runner left its failed tests out of its exit status, so that later steps would run."""
        return (self.reports / "forgiven").exists()

    @property
    def env(self) -> dict[str, str]:
        return {"AGENTCOMPAT_HOOKS": str(self.hooks)}
