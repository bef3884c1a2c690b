"""Something that the hidden tests take for granted, and that the start commit does not give."""

import re
from dataclasses import dataclass
from typing import Literal

from agentcompat.authoring.fairness.edits import squeezed


@dataclass(frozen=True, kw_only=True)
class Demand:
    kind: Literal["name", "signature", "message", "output"]
    text: str
    """All that a prompt should say of it: a signature, a message, a file's new lines."""
    essentials: tuple[str, ...]
    """The least that a prompt must hold. Empty where no prompt could."""
    path: str
    """Where the solution has it; for an output, the file that holds it."""
    asked_at: tuple[str, int]
    """The hidden file and line."""
    doc: str = ""
    is_entry_point: bool = False
    """A new function or type, which is worth describing even where the prompt names it."""
    is_positional: bool = False
    """A new parameter that tests pass by its place. An option of the same name does not give it."""
    is_private_helper: bool = False
    """Giving it would dictate the design."""

    def is_given_by(self, prompt: str) -> bool:
        if self.kind in ("message", "output"):
            return bool(self.essentials) and all(
                squeezed(each) in squeezed(prompt) for each in self.essentials
            )
        prompt = " ".join(prompt.split())
        if self.is_positional and not re.search(self._as_a_parameter, prompt):
            return False
        return all(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", prompt) for each in self.essentials)

    @property
    def _as_a_parameter(self) -> str:
        name = re.escape(self.essentials[-1])
        noun = "(parameter|argument)s?"
        return rf"\w\([^(){{]*\b{name}\b|\b{noun},? `*{name}\b|\b{name}`* (\w+ ){{0,3}}{noun}"

    @property
    def evidence(self) -> str:
        place = "{}:{}".format(*self.asked_at)
        return {
            "name": f"{place} uses `{self.text}`, which is new in {self.path}",
            "signature": f"{place} relies on the changed signature `{self.text}` in {self.path}",
            "message": f"{place} expects {self.text!r}, which is new in {self.path}",
            "output": f"{self.path} holds expected output that changed",
        }[self.kind]
