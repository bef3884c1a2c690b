"""Read SWE-bench's instances and predictions, from JSON or JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from agentcompat.common import limits
from agentcompat.common.errors import ConfigError, Problem
from agentcompat.config.model import Filled, Name
from agentcompat.ecosystems import ecosystems

_MOST_PROBLEMS = 20
_MOST_CONTEXT = 10
_SPACE = re.compile(r"\s*")


def _decoded(written: object) -> object:
    """The lists of tests are usually JSON within a string."""
    if not isinstance(written, str):
        return written
    try:
        return json.loads(written or "[]")
    except (ValueError, RecursionError):
        raise ValueError("should be a list of test ids, or a string that holds one as JSON") from None


def _whole_lines(patch: str) -> str:
    """Many tools strip the last newline, without which git calls a patch corrupt."""
    try:
        patch.encode(errors="surrogateescape")
    except UnicodeError:
        raise ValueError("holds half of a surrogate pair; remove it") from None
    return patch if not patch or patch.endswith("\n") else f"{patch}\n"


def _unicode(text: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise ValueError("holds half of a surrogate pair; remove it")
    return text


def _folder_name(name: str) -> str:
    if name.startswith(".") or name != name.strip() or len(name.encode()) > 200:
        raise ValueError(
            "cannot name a folder; use up to 200 bytes, with no dot first and no space at an end"
        )
    return name


Text = Annotated[Filled, AfterValidator(_unicode)]
Tests = Annotated[tuple[Text, ...], BeforeValidator(_decoded)]
Patch = Annotated[
    str, BeforeValidator(lambda patch: "" if patch is None else patch), AfterValidator(_whole_lines)
]


class Row(BaseModel):
    """Data sets add columns of their own, so unknown keys are let be."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    instance_id: Annotated[Name, AfterValidator(_folder_name)]


class Instance(Row):
    repo: Text | None = None
    base_commit: Annotated[str, Field(pattern="^[0-9a-fA-F]{7,64}$")]
    problem_statement: Text
    patch: Patch = ""
    test_patch: Patch = ""
    fail_to_pass: Tests = Field(alias="FAIL_TO_PASS")
    pass_to_pass: Tests = Field((), alias="PASS_TO_PASS")


class Prediction(Row):
    model_name_or_path: Text
    model_patch: Patch


Read = TypeVar("Read", bound=Row)


@dataclass(frozen=True)
class Rows:
    file: Path
    rows: Sequence[tuple[int, Any]]
    """Each with the line on which it, or the list that holds it, starts."""

    @property
    def are_predictions(self) -> bool:
        first = self.rows[0][1]
        return isinstance(first, dict) and not first.keys().isdisjoint({"model_patch", "model_name_or_path"})

    def validated(self, model: type[Read]) -> list[Read]:
        valid, problems = [], []
        for number, (line, row) in enumerate(self.rows, 1):
            try:
                valid.append(model.model_validate(row))
            except ValidationError as error:
                problems += [
                    Problem(str(self.file), line, f"record {number}: {said}") for said in _said(error)
                ]
            if len(problems) >= _MOST_PROBLEMS:
                break
        if problems:
            raise ConfigError(problems)
        return valid


def read_rows(file: Path) -> Rows:
    try:
        with file.open("rb") as stream:
            content = (
                b"" if file.stat().st_size > limits.IMPORT_BYTES else stream.read(limits.IMPORT_BYTES + 1)
            )
        if max(len(content), file.stat().st_size) > limits.IMPORT_BYTES:
            raise _refusal(file, None, f"is over {limits.IMPORT_BYTES // limits.MIB} MiB; split it up")
        rows = list(_rows(content.decode(json.detect_encoding(content))))
    except OSError as error:
        raise _refusal(file, None, f"cannot be read ({error.strerror}); check the path") from None
    except UnicodeError:
        raise _refusal(file, None, "is not UTF-8; save it as JSON or JSON Lines in UTF-8") from None
    except json.JSONDecodeError as error:
        raise _refusal(
            file, error.lineno, f"is neither JSON nor JSON Lines ({error.msg}); correct it"
        ) from None
    except (RecursionError, ValueError):
        raise _refusal(file, None, "is nested too deeply, or holds a huge number; correct it") from None
    if not rows:
        raise _refusal(file, None, "holds no record; give SWE-bench instances or predictions")
    return Rows(file, rows)


def patch_bytes(patch: str) -> bytes:
    return patch.encode(errors="surrogateescape")


def mended(patch: bytes) -> bytes:
    """Repair a prediction as far as SWE-bench tolerates it: SWE-bench falls back on `patch` when git refuses."""
    # A stub says that a binary file differs, and not how.
    files = re.split(rb"(?m)^(?=diff --git )", patch)
    patch = b"".join(each for each in files if not re.search(rb"(?m)^Binary files .* differ\r?$", each))
    # Stripping a patch of white space takes the blank lines that end its last hunk.
    if hunks := list(re.finditer(rb"(?m)^@@ -\d+,(\d{1,9}) .*\n", patch)):
        lines = patch[hunks[-1].end() :].split(b"\n")[:-1]
        lacking = int(hunks[-1][1]) - sum(line[:1] in b" -" for line in lines)
        patch += b" \n" * (lacking if lacking <= _MOST_CONTEXT else 0)
    return patch


def is_listed(test: str, ids: Sequence[str]) -> bool:
    """Whether SWE-bench's list has this test of ours. Its ids are whatever each runner's log printed."""
    for printed in ids:
        listed = next(filter(None, (each.id_of_printed(printed) for each in ecosystems())), printed)
        is_cut_at_a_space = "[" in listed and test.startswith(f"{listed} ")
        endings = (f"::{listed}", f".{listed}", f"/{listed}")
        if test == listed or is_cut_at_a_space or test.endswith(endings) or listed.startswith(f"{test}::"):
            return True
    return False


def _rows(text: str) -> Iterator[tuple[int, Any]]:
    """One JSON value after another, each of them a record, a list of records, or records by their ids."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        line += space[0].count("\n")
        value, position = decoder.raw_decode(text, space.end())
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            value = [{"instance_id": name, **row} for name, row in value.items()]
        yield from ((line, row) for row in (value if isinstance(value, list) else [value]))
        line += text.count("\n", space.end(), position)


def _said(error: ValidationError) -> Iterator[str]:
    for detail in error.errors():
        key = ".".join(map(str, detail["loc"]))
        if not key:
            yield "is not a JSON object"
        elif detail["type"] == "missing":
            yield f"{key} is missing; add it"
        elif detail["type"] == "string_pattern_mismatch":
            yield f"{key} is not a commit's SHA"
        else:
            yield f"{key} {detail['msg'].removeprefix('Value error, ').removeprefix('Input ')}"


def _refusal(file: Path, line: int | None, message: str) -> ConfigError:
    return ConfigError([Problem(str(file), line, message)])
