"""The new names and changed signatures that hidden tests call, read or mock."""

import re
from collections.abc import Iterator

from agentcompat.authoring.fairness.demand import Demand
from agentcompat.authoring.fairness.edits import WORD, Edit, Edits
from agentcompat.ecosystems.names import language, stem
from agentcompat.ecosystems.outline import Definition, Token

Uses = dict[str, tuple[str, int]]
"""Each name, with the first hidden file and line that uses it."""

_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct")
_DOTTED = re.compile(r"\w+(\.\w+)+|_\w+|\w+_\w+")  # how a mock names its target
_KEY_FOLLOWS = re.compile(rb"[ \t]*(:(?![:=])|=(?![=>]))")


def name_demands(edits: Edits) -> list[Demand]:
    used, keys = _uses(edits)
    defined = {each.name for edit in edits.code for each in edit.old_definitions}
    demands: list[Demand] = []
    for edit in edits.code:
        own = list(_of_definitions(edit, edits, used, keys, defined))
        name = stem(edit.path)
        if not (own or edit.before) and edit.after and (place := used.get(name) or _import_of(edit, edits)):
            own = [Demand(kind="name", text=name, essentials=(name,), path=edit.path, asked_at=place)]
        demands += own
    said = {word for demand in demands for word in WORD.findall(demand.text)}
    return demands + [demand for demand in _of_other_words(edits, used, keys) if demand.text not in said]


def _uses(edits: Edits) -> tuple[Uses, set[str]]:
    """Also gives those that are spelled out: as a keyword argument, an option's key or a mock's target."""
    used: Uses = {}
    keys = set()
    for edit in edits.tests:
        own = {each.text for each in edit.outline.variables} | {
            each.name for each in edit.outline.definitions
        }
        for name in edit.new_names:
            if name.text not in own or _is_member(edit, name):
                used.setdefault(name.text, (edit.path, name.span.line))
            if _is_key(edit, name):
                keys.add(name.text)
        for string in edit.new_strings:
            if _DOTTED.fullmatch(string.text):
                keys.add(last := string.text.rpartition(".")[2])
                used.setdefault(last, (edit.path, string.span.line))
    return used, keys


def _is_member(edit: Edit, name: Token) -> bool:
    return edit.after.endswith((b".", b"::", b"->"), 0, name.span.start) or _is_key(edit, name)


def _is_key(edit: Edit, name: Token) -> bool:
    """Of a keyword argument, or of an object such as a function's options."""
    return bool(_KEY_FOLLOWS.match(edit.after, name.span.end)) and name not in edit.outline.variables


def _import_of(module: Edit, edits: Edits) -> tuple[str, int] | None:
    for edit in edits.tests:
        for number, line in edit.added.items():
            if re.search(rf"/{re.escape(stem(module.path))}(\.\w+)?[\"'`]", line):
                return edit.path, number
    return None


def _of_definitions(
    edit: Edit, edits: Edits, used: Uses, keys: set[str], defined: set[str]
) -> Iterator[Demand]:
    """`defined`: the names that the solution's files had before."""
    earlier = {each.qualified_name: each for each in edit.old_definitions}
    signatures = {each.signature for each in edit.old_definitions}  # a name may be overloaded
    now = {each.qualified_name: each for each in edit.outline.definitions}
    for definition in now.values():
        owner = now.get(".".join(definition.owners))
        called = definition.owners[-1] if definition.name in _CONSTRUCTORS and owner else definition.name
        if old := earlier.get(definition.qualified_name):
            if definition.signature not in signatures:
                by_key, widest = {key: used[key] for key in keys}, _most_arguments(edits, called)
                yield from _changed(edit.path, old, definition, by_key, used.get(called), widest)
        elif called in used and not _is_out_of_sight(definition, owner, now, used):
            # Such as one that the visible tests call already. A name that only moved has to be found again.
            if _is_distinctive(called) and called not in defined and edits.at_start(called):
                continue
            is_function = definition.kind == "function"
            yield Demand(
                kind="name",
                text=definition.signature,
                essentials=(called,),
                path=edit.path,
                asked_at=used[called],
                doc=definition.doc,
                is_entry_point=definition.kind != "value" or bool(definition.doc),
                is_private_helper=is_function and not definition.public and called not in defined,
            )


def _is_distinctive(name: str) -> bool:
    return bool(re.search(r"[a-z\d]_[a-z]|[a-z][A-Z]|[A-Z]_[A-Z]", name))


def _is_out_of_sight(
    member: Definition, owner: Definition | None, now: dict[str, Definition], used: Uses
) -> bool:
    """Whether tests can only mean a namesake: its type is private, or it overrides what a base class has."""
    if owner is None:
        return False
    if not owner.public and owner.name not in used:
        return True
    bases = set(WORD.findall(owner.signature)) - {owner.name}
    return member.name not in _CONSTRUCTORS and any(f"{base}.{member.name}" in now for base in bases)


def _most_arguments(edits: Edits, name: str) -> int | None:
    """The most that a new test passes by position. None where no call of it is seen, as when it is mocked."""
    calls = (each for edit in edits.tests for each in edit.outline.calls if edit.is_new(each.span))
    return max((each.positional for each in calls if each.name == name), default=None)


def _changed(
    path: str, old: Definition, new: Definition, keys: Uses, call: tuple[str, int] | None, widest: int | None
) -> Iterator[Demand]:
    if new.kind != "function":
        return
    added = [name for name in new.parameters if name not in old.parameters]
    # A new parameter may also reach this function through another's options.
    by_name = tuple(name for name in added if name in keys and (call or new.public))
    grew = len(new.parameters) > len(old.parameters)
    by_place = [name for name in new.parameters[: widest or 0] if name in added] if call and grew else []
    if call and not new.public and _shape(old) != _shape(new):
        essentials = (new.name, *added) if grew else (new.signature,)
    elif by_place:
        essentials = (*(name for name in by_name if name not in by_place), *by_place)
    elif by_name or (call and grew and widest is None):
        essentials = by_name or tuple(added)
    else:
        return
    place = call or keys[by_name[0]]
    yield Demand(
        kind="signature",
        text=new.signature,
        essentials=essentials,
        path=path,
        asked_at=place,
        is_positional=bool(by_place),
    )


def _shape(function: Definition) -> object:
    """What a caller must match. Where types are not compiled, an annotation binds no one."""
    return (
        function.parameters if function.signature.startswith(("def ", "async def ")) else function.signature
    )


def _of_other_words(edits: Edits, used: Uses, keys: set[str]) -> Iterator[Demand]:
    """Option keys, mocked library calls, and any name in a language that has no parser here."""
    seen = set()
    for edit in edits.code:
        local = {each.text for each in edit.outline.variables}
        for name in (
            each.text for each in edit.new_names if each.text not in local or _is_member(edit, each)
        ):
            is_open = name in keys if edit.parsed else language(edit.path) and _is_declared(edit, name)
            if is_open and name in used and name not in seen and len(name) > 2 and not edits.at_start(name):
                seen.add(name)
                yield Demand(kind="name", text=name, essentials=(name,), path=edit.path, asked_at=used[name])


def _is_declared(edit: Edit, name: str) -> bool:
    """Most languages put a keyword or a type before a name that they declare, and a bracket after it."""
    declaration = (
        rf"(?<!return)(?<!new)(?<=[\w>*])[ *]+{name}\s*[({{:=]|\b(def|class|module) (self\.)?{name}\b"
    )
    return any(re.search(declaration, line) for line in edit.added.values())
