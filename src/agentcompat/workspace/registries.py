"""Where `setup` may fetch from when it runs again for a patch, and so runs the patch's code.

The registries are the public hosts that the start commit's own `setup` fetches from. They are found by watching it,
since no installer can list its download hosts. A mirror may lie in the host's own networks, so it has to be named.
Only the contract, the host and the start commit have a say, so a patch can add neither.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

from agentcompat.common.credentials import secret_values
from agentcompat.common.errors import ConfigError
from agentcompat.config.task import Task
from agentcompat.ecosystems.host import hosts
from agentcompat.git.tree import Tree
from agentcompat.sandbox.command import Allowlist
from agentcompat.sandbox.network import host_and_port

# Other variables hold addresses too, such as DATABASE_URL, and those must stay out of reach.
_MIRROR_VARIABLE = re.compile(
    r"INDEX|REGISTR|MIRROR|REPOSITOR|REPOURL|PYPI|FIND_LINKS|TRUSTED_HOST|^GO(NO)?(PROXY|SUMDB)$|^GOPRIVATE$",
    re.IGNORECASE,
)
# A URL counts where it follows one of these words, which leaves out home pages and issue trackers.
_SOURCE = re.compile(
    r"(?:index|registry|mirror|find-links|resolved|tarball|remote|source|git\b|@ |url\b|^-[if] )"
    r"[^\n/]{0,40}?(https?://[^\s\"'<>]+)",
    re.IGNORECASE | re.MULTILINE,
)
_URL = re.compile(r"https?://[^\s\"'<>,|;]+")


def mirror_settings(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that choose a mirror and hold no secret."""
    return {
        name: value
        for name, value in variables.items()
        if _MIRROR_VARIABLE.search(name) and not any(secret_values({name: value}, {}))
    }


def configured_sources(task: Task, start: Tree, variables: Mapping[str, str]) -> Allowlist:
    settings = [
        value
        for name, value in {**task.verification.env, **variables}.items()
        if _MIRROR_VARIABLE.search(name)
    ]
    urls = [url for text in (*settings, *task.setup) for url in _URL.findall(text)]
    urls += [url for text in _configuration(start) for url in _SOURCE.findall(text)]
    origins = set()
    for url in {"/".join(url.split("/", 3)[:3]) for url in urls}:
        with suppress(ConfigError):  # a template, such as https://${HOST}
            host_and_port(url)
            origins.add(re.sub(r"(?<=://).*@", "", url))
    return Allowlist(hosts=task.setup_allow_hosts, urls=tuple(sorted(origins)), for_setup=True)


def _configuration(start: Tree) -> Iterator[str]:
    for host in hosts().values():
        for system_file in host.system_files:
            with suppress(OSError):
                yield Path(system_file).read_text(errors="replace")
        named = re.compile("|".join(rf"(.*/)?{translate(glob)}" for glob in host.project_files) or "(?!)")
        for path, file in start.files(filter(named.match, start.paths())).items():
            yield host.about_mirrors(path, file.content.decode(errors="replace") if file else "")
