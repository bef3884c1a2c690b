"""When two spellings name the same package."""

import re
from fnmatch import fnmatchcase


def python_name(written: str) -> str:
    name = written.lower().replace("_", "-").replace(".", "-")
    return re.sub("-+", "-", name) if "--" in name else name


def is_named(ecosystem: str, name: str, written: str) -> bool:
    """Whether a name or glob that a user wrote stands for the package."""
    name, written = name.lower(), written.strip().lower()
    spellings = [name]
    if ecosystem == "python":
        written = python_name(written)
    elif ecosystem == "cargo":
        spellings, written = [name.replace("_", "-")], written.replace("_", "-")
    elif ecosystem == "go":  # major versions are part of a module's path
        spellings.append(re.sub(r"[/.]v\d+$", "", name))
    elif ecosystem == "maven":
        spellings.append(name.rpartition(":")[2])
    return any(fnmatchcase(spelling, written) for spelling in spellings)


_USER = re.compile(r"(?<=://)(?!git@)(?:[^/\s]*|[^/\s:@]+:(?!\d+/)[^\s@]{0,1000})@")
_SECRET = re.compile(
    r"(?i)([?&;][\w-]{0,40}(?:token|key|secret|sig|pass|auth|credential)[\w-]{0,40}=)[^&\s#]+"
)


def masked(text: str) -> str:
    """Hide the credentials of each URL in the text."""
    if "@" in text:
        text = _USER.sub("***@", text)
    return _SECRET.sub(r"\1***", text) if "?" in text else text
