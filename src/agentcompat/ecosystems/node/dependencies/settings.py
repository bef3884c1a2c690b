"""The files in which npm and Yarn are told where packages come from. Credentials are never read."""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.dependency import Entry, Reading, Source, setting
from agentcompat.ecosystems.documents import Table, load_yaml, table

_NPM = re.compile(
    r"""["']?(?:--)?((?:@[\w.-]+:)?registry|(?:https?-)?proxy|strict-ssl|replace-registry-host)["']?"""
    r"""[\s=]+["']?([^\s"']+)"""
)
_YARN = ("npmRegistryServer", "httpProxy", "httpsProxy", "enableStrictSsl", "unsafeHttpWhitelist")


def read_npm(source: Source) -> Reading:
    """.npmrc, and classic Yarn's .yarnrc. The last line to set a key wins."""
    entries = {
        found[1]: setting(found[1], found[2].rstrip("/"), number)
        for number, line in enumerate(source.text.split("\n"), 1)
        if (found := _NPM.match(line.strip()))
    }
    return Reading(list(entries.values()))


def read_yarn(source: Source) -> Reading:
    return Reading([entry for document in load_yaml(source.text) for entry in _yarn_settings(document)])


def _yarn_settings(document: Table) -> Iterator[Entry]:
    scopes = {
        f"npmScopes.{name}.": table(document, "npmScopes", name) for name in table(document, "npmScopes")
    }
    for prefix, settings in {"": document, **scopes}.items():
        yield from (setting(prefix + key, str(settings[key]).rstrip("/")) for key in _YARN if key in settings)
