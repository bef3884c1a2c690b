"""Find where else an agent could read a body that its task removes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from agentcompat.authoring.generating.functions import Function, is_minified
from agentcompat.common.errors import InfraError
from agentcompat.common.logs import tail
from agentcompat.common.temporary import temporary_folder
from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.editing import editor_of
from agentcompat.git.tree import Tree
from agentcompat.workspace.prepared import PreparedTree

_SHORTEST_TELLING_LINE = 16
_FEWEST_STRINGS = 3
_SEARCH_SECONDS = 600


def find_copies(functions: Sequence[Function], stubbed: PreparedTree) -> dict[str, str]:
    """A file that holds most of the function, by its id.

    In `stubbed`, all their bodies were removed before `setup` ran. So a body that is still there was not built from
    the source: it is committed twice, or came with a dependency, as an earlier release of the project may.
    """
    telling = {function.id: _telling(function) for function in functions}
    owners = defaultdict(list)
    for function, lines in telling.items():
        for line in lines:
            owners[line].append(function)
    sightings = _search(stubbed, owners) | {
        (function.id, line) for function in functions for line in telling[function.id]
    }
    shared = Counter((owner, place) for place, line in sightings for owner in owners[line] if owner != place)
    names = {function.id: function.own_name for function in functions}
    return {
        function: place
        for (function, place), count in sorted(shared.items())
        if count >= max(min(2, len(telling[function])), 0.7 * len(telling[function]))
        # Sibling functions are often alike, and a developer may read them. A namesake is a copy.
        if names.get(place, names[function]) == names[function]
    }


def bundles(tree: Tree, sources: Iterable[str]) -> list[str]:
    """Committed files that were minified from these sources. Their lines are gone, but their strings tell."""
    strings = [
        {string.text.encode() for string in outline.strings if len(string.text) >= 8}
        for path, file in tree.files(sources).items()
        if file and (outline := ecosystem_of(path).outline(path, file.content))
    ]
    code = (path for path in tree.paths() if editor_of(path.removesuffix(".map")).stub)
    return [
        path
        for path, file in tree.files(code).items()
        if file and is_minified(file)
        if any(
            sum(text in file.content for text in own) >= max(_FEWEST_STRINGS, 0.6 * len(own))
            for own in strings
        )
    ]


def _telling(function: Function) -> set[bytes]:
    return {line for line in function.lines if len(line) >= _SHORTEST_TELLING_LINE and b"\0" not in line}


def _search(tree: PreparedTree, lines: Iterable[bytes]) -> set[tuple[str, bytes]]:
    """Each file that an agent would have, with each of the lines that it holds."""
    wanted = set(lines)
    if not wanted:
        return set()
    with tree.lease() as workspace, temporary_folder() as logs:
        finished = workspace.run(
            'grep -rHoIF -f /dev/stdin . "$HOME"',
            stdin=b"\n".join(wanted) + b"\n",
            env={"LC_ALL": "C"},
            stdout=logs / "found",
            stderr=logs / "errors",
            timeout=_SEARCH_SECONDS,
        )
        if finished.exit_code not in (0, 1) or finished.output_cut:
            said = tail(logs / "errors", 300) or "there are too many; narrow them with --path"
            raise InfraError("setup", f"cannot search the workspace for copies of the functions: {said}")
        return {
            each for found in (logs / "found").read_bytes().split(b"\n") for each in _parsed(found, wanted)
        }


def _parsed(found: bytes, wanted: set[bytes]) -> Iterator[tuple[str, bytes]]:
    """From `PATH:LINE`, where either may hold a colon."""
    for at in (at for at, byte in enumerate(found) if byte == ord(":") and found[at + 1 :] in wanted):
        yield os.fsdecode(found[:at]).removeprefix("./"), found[at + 1 :]
