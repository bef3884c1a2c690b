"""The file in which pip is told where packages come from. Credentials are never read."""

from agentcompat.ecosystems.dependency import Reading, Source, setting
from agentcompat.ecosystems.documents import load_ini

_PIP = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index", "proxy")


def read(source: Source) -> Reading:
    parser = load_ini(source.text)
    entries = [
        setting(name, word.rstrip("/"))._replace(anchor=(key,))
        for section in parser.sections()
        for key, value in parser.items(section)
        if (name := key.replace("_", "-").lstrip("-")) in _PIP
        for word in value.split()
    ]
    return Reading(entries)
