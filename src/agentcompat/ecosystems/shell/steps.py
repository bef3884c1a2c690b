"""Follow a step into the Makefile or the shell script that it runs."""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.procedures import JobStep, values_of
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.shell.project import MAKEFILES

_SHELLS = ("sh", "bash", "dash", "zsh", "source", ".")
_VARIABLE = re.compile(r"(?m)^(export +)?(\w+) *[:?]{0,2}= *(.*?) *$")
_REFERENCE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_NESTED_REFERENCES = 3
_LONGEST_TEXT = 100_000


def shell_steps(step: JobStep) -> Iterator[JobStep]:
    if step.program in ("make", "gmake"):
        yield from _make_steps(step)
    elif script := script_run_by(step):
        yield from step.running(step.folder.text(script)[:_LONGEST_TEXT])


def script_run_by(step: JobStep) -> str | None:
    """The repository's shell script that the step starts."""
    by_shell = step.program in _SHELLS
    name = next((word for word in step.words[by_shell:] if not word.startswith("-")), "")
    if name not in step.folder or not (by_shell or "/" in name):
        return None
    return name if by_shell or name.endswith(".sh") or re.match(r"#!.*sh\b", step.folder.text(name)) else None


def _make_steps(step: JobStep) -> Iterator[JobStep]:
    folders = values_of(step.words, "-C", "--directory")
    folder = step.folder.at(folders[0]) if folders else step.folder
    text, exported = _expanded(folder, dict(word.split("=", 1) for word in step.words[1:] if "=" in word))
    caller = step.calling(*step.words, env=exported)
    for target in (word for word in step.words[1:] if word not in folders and not word.startswith("-")):
        name = re.escape(target)
        for needed, lines in re.findall(
            rf"(?m)^(?:[\w.-]+ +)*{name}(?: +[\w.-]+)* *:(?!=)(.*)((?:\n\t.*)*)", text
        ):
            for prerequisite in needed.partition("#")[0].split():
                yield JobStep(folder, ("make", prerequisite), caller.env, step)
            for line in lines.splitlines():  # each has a shell of its own
                yield from caller.running(line.lstrip("\t@-+ ").replace("$$", "$"), folder)


def _expanded(folder: Folder, given: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The Makefile with its plain variables filled in, and those that it exports."""
    text = re.sub(r"\\\n\s*", " ", folder.text(*MAKEFILES).replace("\r\n", "\n"))
    values = {"MAKE": "make"} | {name: value for _, name, value in _VARIABLE.findall(text)} | given
    for _ in range(_NESTED_REFERENCES):
        text = _REFERENCE.sub(lambda found: values.get(found[1], f"${found[1]}")[:500], text[:_LONGEST_TEXT])
    return text, {name: value for export, name, value in _VARIABLE.findall(text) if export}
