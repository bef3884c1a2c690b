"""A user's YAML file, validated against a model, with every mistake tied to its line."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agentcompat.common import limits
from agentcompat.common.errors import ConfigError, Problem
from agentcompat.config.sources import DISK, FileReader
from agentcompat.config.yaml_reader import Parsed, parse_yaml

Location = Sequence[str | int]
Validated = TypeVar("Validated", bound=BaseModel)

_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a mapping, written as `key: value` lines",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "list_type": "a list, such as [one, two]",
    "model_type": "a mapping, written as `key: value` lines",
    "string_type": "text (put quotes around a value that holds ': ' or starts with [ or {)",
    "tuple_type": "a list, such as [one, two]",
}


class Mistakes(ValueError):
    """Lets a model's validator report several mistakes, each at its place within that model."""

    def __init__(self, mistakes: Iterable[tuple[Location, str]]) -> None:
        self.mistakes = list(mistakes)
        super().__init__("; ".join(message for _, message in self.mistakes))


class Document:
    def __init__(self, path: Path, parsed: Parsed) -> None:
        self.path = path
        self.data: dict[str, Any] = parsed.data
        self.problems = parsed.problems
        self._lines = parsed.lines

    def problem(self, location: Location, message: str) -> Problem:
        line = 1
        node: Any = self.data
        named = ""
        for step in location:
            if step == "[key]" or (isinstance(step, int) and isinstance(node, str)):
                break  # pydantic's own steps: a dict's key, or one value read as a list
            named += f"[{step}]" if isinstance(step, int) else f".{step}"
            lines = self._lines.get(id(node), {})
            line, node = (lines[step], node[step]) if step in lines else (line, {})
        return Problem(shown(self.path), line, f"{named.removeprefix('.')}: {message}" if named else message)

    def note(self, location: Location, message: str) -> None:
        """Keep a mistake to report with the others."""
        self.problems.append(self.problem(location, message))

    def validate(self, model: type[Validated]) -> Validated:
        """Raises ConfigError with all the file's mistakes."""
        valid = self.salvage(model)
        if valid is None or self.problems:
            raise ConfigError(self.sorted_problems())
        return valid

    def salvage(self, model: type[Validated]) -> Validated | None:
        """Note the mistakes and give what is valid without them, so that later checks can add theirs."""
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            details = error.errors(include_url=False)
        for detail in details:
            for location, message in _explain(model, detail):
                self.note(location, message)
        spoilt = {detail["loc"][0] for detail in details if detail["loc"]}
        try:
            return model.model_validate({key: value for key, value in self.data.items() if key not in spoilt})
        except ValidationError:
            return None

    def sorted_problems(self) -> list[Problem]:
        return sorted(dict.fromkeys(self.problems), key=lambda problem: problem.line or 0)


def read_document(path: Path, sources: FileReader = DISK) -> Document:
    name = shown(path)
    try:
        content = sources.read(path).content
    except OSError as error:
        raise ConfigError(
            [Problem(name, None, f"cannot be read ({error.strerror}); check the path")]
        ) from None
    if len(content) > limits.YAML_BYTES:
        raise ConfigError(
            [Problem(name, None, f"is over {limits.YAML_BYTES // limits.MIB} MiB; split it up")]
        )
    parsed = parse_yaml(content, name)
    if not isinstance(parsed.data, dict):
        found = "is empty" if parsed.data is None else "is not a mapping"
        raise ConfigError([Problem(name, 1, f"{found}; write it as `key: value` lines")])
    return Document(path, parsed)


def shown(path: Path) -> str:
    """A path as short as it can be from here."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


def _explain(model: type[BaseModel], detail: ErrorDetails) -> Iterator[tuple[Location, str]]:
    location, kind = detail["loc"], detail["type"]
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, Mistakes):
        yield from (((*location, *within), message) for within, message in cause.mistakes)
    elif isinstance(cause, ValueError):
        yield location, str(cause)
    elif kind == "extra_forbidden":
        yield location, f"unknown key; {_suggestion(model, location)}"
    elif kind == "missing":
        yield location, "is missing; add it"
    else:
        wanted = f"should be {_EXPECTED[kind]}" if kind in _EXPECTED else detail["msg"].removeprefix("Input ")
        found = detail["input"]
        yield location, f"{wanted}, not {found[:60]!r}" if isinstance(found, str) else wanted


def _suggestion(model: type[BaseModel], location: Location) -> str:
    here = model
    for step in location[:-1]:
        if isinstance(step, str) and step in here.model_fields:
            here = next(_models_in(here.model_fields[step].annotation), here)
    key = str(location[-1])
    if near := nearest(key, here.model_fields):
        return f"did you mean {near!r}?"
    for name, field in model.model_fields.items():
        if any(key in section.model_fields for section in _models_in(field.annotation)):
            return f"it belongs under {name!r}"
    return f"use one of {', '.join(here.model_fields)}"


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def nearest(name: str, known: Iterable[str]) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(name.lower()[:100], list(known), n=1)), None)
