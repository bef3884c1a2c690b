"""Which Node a project asks for, and which one was in use at the time."""

import datetime
import operator
import re

from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import ANY_VERSION, Language, Version, WantedVersion, version_in

NODE = Language(
    title="Node",
    program="node",
    question=("-p", "process.version + '\\n' + process.execPath"),
    series=1,
    managers_names=("node", "nodejs"),
    places=(
        ("NVM_DIR", "versions/node/*/bin"),
        ("FNM_DIR", "node-versions/*/installation/bin"),
        ("VOLTA_HOME", "tools/image/node/*/bin"),
        ("RUNNER_TOOL_CACHE", "node/*/*/bin"),
    ),
)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def wanted_version(folder: Folder) -> WantedVersion:
    package, manifest = folder.manifest("package.json"), (folder / "package.json").path
    if codename := re.match(r"lts/([a-z])", folder.text(".nvmrc").strip().lower()):
        # Long-term releases are named in alphabetical order, from Argon, which is 4.
        return NODE.pinned(str(4 + 2 * (ord(codename[1]) - ord("a"))), (folder / ".nvmrc").path)
    if pinned := NODE.pinned_in(folder, ".nvmrc", ".node-version"):
        return pinned
    if version_in(volta := package["volta"]["node"].text):
        return NODE.pinned(volta, manifest)
    if engines := package["engines"]["node"].text:
        return WantedVersion(engines, manifest, lambda version: in_range(version, engines))
    return ANY_VERSION


def contemporary_node(date: datetime.date | None) -> Version:
    """The long-term release, which changes each October."""
    return (2 * (date.year - 2013 - (date.month < 11)),) if date else ()


def in_range(version: Version, text: str) -> bool:
    """By npm's notation."""
    text = re.sub(r"(\S+) +- +(\S+)", r">=\1 <=\2", text)
    return any(
        all(
            _compares(version, sign, version_in(bound))
            for sign, bound in re.findall(r"([<>]=?|[~^]|) *v?(\d[\w.*-]*)", alternative)
        )
        for alternative in text.split("||")
    )


def _compares(version: Version, sign: str, bound: Version) -> bool:
    if sign in _COMPARISONS:
        return bool(_COMPARISONS[sign](version[: len(bound)], bound))
    fixed = bound[: {"^": 1, "~": 2}.get(sign, 3)]
    return version >= bound and version[: len(fixed)] == fixed
