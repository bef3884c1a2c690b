"""What composer.json says about running the tests, and about when to install again."""

import posixpath
from collections.abc import Iterator

from agentcompat.common.files import File
from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems.dependency import UnreadableError, beside
from agentcompat.ecosystems.documents import load_json
from agentcompat.ecosystems.scripts import Scripts
from agentcompat.ecosystems.sections import differs_at
from agentcompat.git.tree import Tree, folders_above

_INSTALLED_FROM = [(key,) for key in ("require", "require-dev", "autoload", "autoload-dev", "repositories")]


def needs_install(path: str, before: Tree, after: Tree) -> bool:
    name = posixpath.basename(path)
    if name == "composer.json":
        return differs_at(path, before.get(path), after.get(path), _INSTALLED_FROM)
    if name == "composer.lock":
        return True
    # A class map is made at installation, so it lacks the classes of a new file.
    return path not in before and any(
        mapped == "." or f"{path}/".startswith(f"{mapped}/") for mapped in _class_maps(path, after)
    )


def called_scripts(manifest: File | None, scripts: Scripts) -> dict[str, list[str]]:
    """The Composer scripts that the command runs, directly or through another, with their shell lines."""
    if "composer" not in scripts.programs:
        return {}
    defined = _read(manifest)["scripts"]
    return {
        name: [line.removeprefix("@") for line in _texts(defined[name])]
        for name in defined.fields
        if name in scripts.words
    }


def _class_maps(path: str, tree: Tree) -> Iterator[str]:
    for folder in folders_above(path):
        manifest = posixpath.join(folder, "composer.json")
        for section in ("autoload", "autoload-dev"):
            yield from (
                beside(manifest, each) for each in _texts(_read(tree.get(manifest))[section]["classmap"])
            )


def _texts(value: LooseJson) -> list[str]:
    return [each.text for each in value.children or [value] if each.text]


def _read(manifest: File | None) -> LooseJson:
    try:
        return LooseJson(
            load_json(manifest.content.decode("utf-8-sig", errors="replace")) if manifest else None
        )
    except UnreadableError:
        return LooseJson(None)
