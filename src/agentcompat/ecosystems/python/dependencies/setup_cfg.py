"""setuptools' declarative configuration."""

import re

from agentcompat.ecosystems.dependency import BUILD, Entry, Include, Reading, Source, setting
from agentcompat.ecosystems.documents import load_ini
from agentcompat.ecosystems.python.dependencies.names import python_name
from agentcompat.ecosystems.python.dependencies.pep508 import marker, requirement

GROUP_OF_KEYWORD = {"install_requires": "", "setup_requires": BUILD, "tests_require": "tests_require"}


def extra_group(key: str) -> tuple[str, str]:
    """The group and the marker that a key of `extras_require` stands for."""
    name, _, condition = key.partition(":")
    return f"extra:{python_name(name)}" if name else "", marker(condition)


def requirement_lines(text: str, group: str, condition: str = "") -> list[Entry]:
    lines = (re.split(r"(?:^|\s)#", line)[0].strip() for line in text.split("\n"))
    entries = (requirement(line, group) for line in lines if line)
    return [entry._replace(marker=entry.marker or condition) for entry in entries]


def read(source: Source) -> Reading:
    parser = load_ini(source.text)
    reading = Reading(project=python_name(parser.get("metadata", "name", fallback="")))
    lists = []
    for key, value in parser.items("options") if parser.has_section("options") else ():
        keyword = key.replace("-", "_")
        if keyword in GROUP_OF_KEYWORD:
            lists.append((GROUP_OF_KEYWORD[keyword], value))
        elif keyword == "dependency_links":
            reading.entries += [setting(keyword, link) for link in value.split()]
    if parser.has_section("options.extras_require"):
        lists += [(extra_group(key)[0], value) for key, value in parser.items("options.extras_require")]
    for key in ("index_url", "index-url", "find_links", "find-links"):
        reading.entries += [setting(key, url) for url in parser.get("easy_install", key, fallback="").split()]
    for group, value in lists:
        if value.strip().startswith("file:"):
            paths = value.strip().removeprefix("file:").split(",")
            reading.includes += [Include(path.strip(), group=group) for path in paths if path.strip()]
        else:
            # On one line, semicolons part requirements, unless a marker follows.
            text = value if "\n" in value else re.sub(r";(?![^;]*['\"])", "\n", value)
            reading.entries += requirement_lines(re.sub(r"%\([\w.-]+\)s", "", text), group)
    return reading
