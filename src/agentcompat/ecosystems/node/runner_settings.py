"""JavaScript runners' settings that live in shared files, such as package.json."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from agentcompat.common.files import File
from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.names import stem, words
from agentcompat.ecosystems.node.package_scripts import selected_by_pattern
from agentcompat.ecosystems.scripts import Scripts, text_of
from agentcompat.ecosystems.sections import Key, Table, with_start_keys
from agentcompat.git.tree import folders_above

_RUNNER_KEYS = ("jest", "vitest", "mocha", "ava", "nyc", "c8", "tap", "jasmine")
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "node", "run-s", "run-p", "npm-run-all", "concurrently")
_SETTINGS = (
    "package.json",
    *(
        f"{tool}.config.{kind}"
        for tool in ("jest", "vitest", "vite")
        for kind in ("js", "mjs", "cjs", "ts", "mts", "json")
    ),
)
_LOADED = re.compile(r"(?:setupFiles\w*|globalSetup|testEnvironment|Processor|reporters)\W{1,8}([^\]\n]*)")
_NPM_HOOK = re.compile(rb"(?m)^\s*(?:script-shell|node-options|ignore-scripts|if-present|shell-emulator)\b.*")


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
    if scripts.words & {"--require", "--import", "-r"} and scripts.mentions(path) and "setup" in words(path):
        return True
    settings = start.files(
        posixpath.join(folder, name) for folder in folders_above(path) for name in _SETTINGS
    )
    loaded = (
        each
        for file in filter(None, settings.values())
        for each in _LOADED.findall(file.content.decode(errors="replace"))
    )
    return any(re.search(rf"""/{re.escape(stem(path))}(\.\w+)?["'`]""", each) for each in loaded)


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
