"""Whether a locked version can have come from a manifest's range."""

import re

_PLAIN_RANGE = re.compile(r"(\^|~|==?|>=|)\s*v?(\d{1,18}(?:\.\d{1,18}){0,2})")
_RELEASE = re.compile(r"(\d{1,18})\.?(\d{0,18})\.?(\d{0,18})")


def admits(ecosystem: str, wanted: str, version: str) -> bool:
    """False only where the version is certainly outside the range."""
    if not wanted or not version:
        return True
    if ecosystem == "go":
        return wanted == version or wanted.startswith("!=")
    if ecosystem == "python" and not re.match(r"\^|~\d", wanted):
        return _python_admits(wanted, version.removeprefix("=="))
    plain, release = _PLAIN_RANGE.fullmatch(wanted), _RELEASE.fullmatch(version)
    if not plain or not release:
        return True
    operator = plain[1] or ("^" if ecosystem == "cargo" else "=")
    least = [int(part) for part in plain[2].split(".")]
    found = [int(part or 0) for part in release.groups()]
    significant = next((index + 1 for index, part in enumerate(least) if part), len(least))
    fixed = {"^": significant, "~": min(2, len(least)), ">=": 0}.get(operator, len(least))
    return found >= least and found[:fixed] == least[:fixed]


def _python_admits(wanted: str, version: str) -> bool:
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

    try:
        return SpecifierSet(wanted).contains(Version(version), prereleases=True)
    except ValueError:
        return True
