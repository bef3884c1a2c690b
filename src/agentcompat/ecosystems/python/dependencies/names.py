"""How Python's tools spell packages, and the files that list them."""

import re

_PIP_NAME = re.compile(r"(?i)(.*[-_.])?(requirements?|constraints?|reqs)([-_.].*)?\.(txt|in|pip|lock)")
_PIP_FOLDER = re.compile(r"(?i)(^|/)(requirements|constraints)(\.d)?/(?!readme|license)[^/]+\.(txt|in|pip)$")


def python_name(written: str) -> str:
    name = written.lower().replace("_", "-").replace(".", "-")
    return re.sub("-+", "-", name) if "--" in name else name


def has_pip_name(path: str) -> bool:
    """Whether the file's own name says that it holds requirements or constraints."""
    return bool(_PIP_NAME.fullmatch(path.rpartition("/")[2]))


def is_pip_file(path: str) -> bool:
    return path.endswith((".txt", ".in", ".pip", ".lock")) and (
        has_pip_name(path) or bool(_PIP_FOLDER.search(path))
    )
