"""Load the skills that a contract gives to an agent."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace

from agentcompat.common.files import File
from agentcompat.config.document import Location, shown
from agentcompat.config.references import References, resolve

SKILL_FILE = "SKILL.md"

Skill = dict[str, File]
"""Its files, by their paths within its folder."""

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---", re.DOTALL)
_NAME = re.compile(r"""^name:[ \t]*["']?([a-z0-9]+(?:-[a-z0-9]+)*)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)


def load_skills(location: Location, written: Sequence[str], references: References) -> dict[str, Skill]:
    """The skills by name. Each entry is a skill's folder, its SKILL.md, or a folder of skills."""
    skills: dict[str, Skill] = {}
    for index, entry in enumerate(written):
        at, path = (*location, index), resolve(references.folder, entry)
        path = path.parent if path.name == SKILL_FILE else path
        found = references.sources.find(path, SKILL_FILE) or references.sources.find(path, f"*/{SKILL_FILE}")
        if not found:
            references.note(at, f"there is no {SKILL_FILE} in {shown(path)}; name a skill's folder")
        for file in found:
            members = references.sources.files_under(file.parent) or ()
            paths = {member.relative_to(file.parent).as_posix(): member for member in members}
            # A skill may be a clone of its own.
            read = {
                name: references.file(at, str(paths[name])) for name in paths if ".git" not in name.split("/")
            }
            skill = {name: content for name, content in read.items() if content}
            if SKILL_FILE not in skill:
                continue
            skill[SKILL_FILE] = _as_the_clis_need_it(skill[SKILL_FILE])
            if not (name := _name(skill[SKILL_FILE])):
                references.note(
                    at,
                    f"agents would ignore {shown(file)}; start it with `---`, a `name:` in lower case letters,"
                    " digits and hyphens, a `description:`, and `---`, each on its own line",
                )
            elif skills.setdefault(name, skill) != skill:
                references.note(at, f"two skills are named {name!r}; keep one, or rename the other")
    return skills


def _as_the_clis_need_it(file: File) -> File:
    """Strip a BOM, CRs and leading blanks: the CLIs look for the front matter at the very first byte."""
    return replace(file, content=file.content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").lstrip())


def _name(file: File) -> str | None:
    # Not read as YAML: the CLIs accept descriptions that are not valid YAML, and many skills have one.
    front = _FRONT_MATTER.match(file.content.decode(errors="replace"))
    if not front or not re.search(r"^description:", front[1], re.MULTILINE):
        return None
    name = _NAME.search(front[1])
    return name[1] if name else None
