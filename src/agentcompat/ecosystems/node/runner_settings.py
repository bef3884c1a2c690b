"""JavaScript runners' settings that live in shared files, such as package.json."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from agentcompat.common.files import File
from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.names import words
from agentcompat.ecosystems.node.package_scripts import IN_MEMBERS, selected_by_pattern
from agentcompat.ecosystems.scripts import Scripts, text_of
from agentcompat.ecosystems.sections import Key, Table, with_start_keys
from agentcompat.git.tree import folders_above

_RUNNER_KEYS = ("jest", "vitest", "mocha", "ava", "nyc", "c8", "tap", "jasmine")
_ORCHESTRATORS = ("turbo", "nx", "lerna")
_SCRIPT_RUNNERS = (
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "node",
    "run-s",
    "run-p",
    "npm-run-all",
    "concurrently",
    *_ORCHESTRATORS,
)
_SETTINGS = (
    "package.json",
    *(
        f"{tool}.config.{kind}"
        for tool in ("jest", "vitest", "vite")
        for kind in ("js", "mjs", "cjs", "ts", "mts", "json")
    ),
)
# The value is a list, a string, or a call such as path.resolve(__dirname, "setup.js").
_LOADED = re.compile(
    r"""(?:setupFiles\w*|globalSetup|testEnvironment|Processor|reporters)["']?\s*[:=]\s*"""
    r"(\[[^\]]*|[^\n,(]*(?:\([^)]*)?)"
)
_QUOTED = re.compile(r"""["'`](?:<rootDir>/|\$\{\w+\}/|/)?([^"'`\n]+)["'`]""")
_ROOT = re.compile(r"""\broot(?:Dir)?["']?\s*:[^\n"'`]*["'`](?:<rootDir>/)?([^"'`\n]+)""")
_NPM_HOOK = re.compile(rb"(?m)^\s*(?:script-shell|node-options|ignore-scripts|if-present|shell-emulator)\b.*")


def workspace_members(scripts: Scripts) -> list[str]:
    if scripts.programs.isdisjoint(_ORCHESTRATORS) and not any(map(IN_MEMBERS.search, scripts.shell_texts)):
        return []
    manifests = [path for path in scripts.tree.paths() if path.endswith("/package.json")]
    manifests = [path for path in manifests if "node_modules/" not in path]
    scripts.tree.files(manifests)  # one read for all, which the tree then remembers
    return list(map(posixpath.dirname, manifests))


def called_scripts(folder: str, scripts: Scripts) -> Iterator[str]:
    if not (scripts.programs | scripts.words).isdisjoint(_SCRIPT_RUNNERS):
        listed = LooseJson.parse(text_of(scripts.tree, posixpath.join(folder, "package.json")))["scripts"]
        yield from (listed[name].text for name in _called(listed.fields, scripts))


def _called(declared: Collection[str], scripts: Scripts) -> Iterator[str]:
    """Those of a package's scripts that the test command may run, with their `pre` and `post` scripts."""
    named = scripts.words.union(*(selected_by_pattern(declared, text) for text in scripts.shell_texts))
    for script in declared:
        plain = re.sub("^(pre|post)", "", script)
        if plain.startswith("test") or script in named or plain in named:
            yield script


def is_runner_setting(path: str, scripts: Scripts) -> bool:
    start = scripts.tree
    if posixpath.basename(path).startswith("vite.config."):
        return bool(re.search(r"""\btest['"]?\s*:""", text_of(start, path)))
    if scripts.words & {"--require", "--import", "-r"} and "setup" in words(path) and scripts.mentions(path):
        return True
    settings = start.files(
        posixpath.join(folder, name) for folder in folders_above(path) for name in _SETTINGS
    )
    texts = {name: file.content.decode(errors="replace") for name, file in settings.items() if file}
    loaded = {
        each for text in texts.values() for value in _LOADED.findall(text) for each in _QUOTED.findall(value)
    }
    # A package may inherit settings from above, and their paths then start at its own root.
    roots = {
        posixpath.join(posixpath.dirname(name), root)
        for name, text in texts.items()
        for root in ("", *_ROOT.findall(text))
    }
    return any(_leads_to(path, written, roots) for written in loaded)


def _leads_to(path: str, written: str, roots: Iterable[str]) -> bool:
    if written.startswith(("@", "~")):  # an alias, or a package of the same workspace
        return f"/{_module(path)}".endswith(f"/{_module(written).partition('/')[2]}")
    return any(_module(posixpath.normpath(posixpath.join(root, written))) == _module(path) for root in roots)


def _module(path: str) -> str:
    return re.sub(r"(/index)?(\.[cm]?[jt]sx?)?$", "", path, count=1)


def with_start_settings(path: str, before: File | None, after: File | None, scripts: Scripts) -> File | None:
    if path.endswith(".npmrc"):
        old, new = (_NPM_HOOK.findall(file.content if file else b"") for file in (before, after))
        return after if old == new else before
    folder = path.removesuffix("package.json")
    if before is None and not any(other.startswith(folder) for other in scripts.tree.paths()):
        return after  # a new package, whose settings govern no existing test

    def keys(old: Table, new: Table) -> Iterable[Key]:
        declared = [name for each in (old, new) for name in LooseJson(each)["scripts"].fields]
        called = (("scripts", name) for name in _called(declared, scripts))
        return (*((key,) for key in _RUNNER_KEYS), *called)

    return with_start_keys(path, before, after, keys)
