"""The `install` section of contracts and tasks."""

import datetime
import posixpath
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from agentcompat.config.model import Filled, Model, Several


def _inside(folder: str) -> str:
    normal = posixpath.normpath(folder)
    if normal.partition("/")[0] in ("", ".."):
        raise ValueError("lies outside the repository; write it from the repository's root")
    return "" if normal == "." else normal


class Install(Model):
    """A project to install. The commands are worked out from the files of each commit."""

    language: Literal["python", "node", "go", "rust"] = Field(
        description="`python`, `node`, `go` or `rust`. The word alone is an entry too."
    )
    folder: Annotated[str, AfterValidator(_inside)] = Field("", description="Default: the repository's root.")
    version: Filled | None = Field(
        None, description="The toolchain's version. Default: what the commit asks for."
    )
    groups: Several[Filled] = Field(
        (), description="Python's dependency groups, extras or requirements files. Default: those for tests."
    )
    packages: Several[Filled] = Field((), description="More Python requirements, or npm programs.")
    date: datetime.date | None = Field(
        None, description="No Python or npm package is newer. Default: an old commit's own date."
    )
    pins: Several[Filled] = Field(
        (), description="Versions of Python packages, as `mine` and `import` record them."
    )


def _by_language(written: object) -> object:
    return {"language": written} if isinstance(written, str) else written


Installs = Several[Annotated[Install, BeforeValidator(_by_language)]]


def merged_installs(contract: Sequence[Install], task: Sequence[Install]) -> tuple[Install, ...]:
    """A task's entry changes the keys that it sets, in the contract's entry for the same project."""
    merged = {(each.language, each.folder): each for each in contract}
    for each in task:
        own = {name: value for name, value in each if name in each.model_fields_set}
        project = each.language, each.folder
        merged[project] = merged.get(project, each).model_copy(update=own)
    return tuple(merged.values())
