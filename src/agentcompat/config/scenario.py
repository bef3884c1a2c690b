"""Scenarios: declared histories. Every rule is in the model, so whatever validates can be seeded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)

from agentcompat.common.errors import ConfigError, ScenarioError
from agentcompat.common.files import EXECUTABLE, REGULAR, File
from agentcompat.config.document import Location, Mistakes, read_document
from agentcompat.config.model import Filled, Model
from agentcompat.config.scenario_values import commit_date, repository_name, tracked_path
from agentcompat.config.task import TaskSection

TrackedPath = Annotated[str, AfterValidator(tracked_path)]
Mistake = tuple[Location, str]


class ManifestEntry(Model):
    path: TrackedPath = Field(description="Relative, with `/`.")
    description: str = Field("", description="Free text.")


class ScenarioEdit(Model):
    path: TrackedPath = Field(description="A path in the manifest.")
    content: str | None = Field(None, description="The file's whole content.")
    delete: bool = Field(False, description="Remove the file.")
    executable: bool = Field(False, description="Give it each time that the file is written.")

    @model_validator(mode="after")
    def _writes_or_deletes(self) -> Self:
        if self.delete and (self.content is not None or self.executable):
            raise ValueError(f"{self.path!r} is both written and deleted; remove `delete` or the other keys")
        if not self.delete and self.content is None:
            raise ValueError(
                f"{self.path!r} needs `content` or `delete: true`; "
                'write content: "" for an empty file, and put quotes around null or ~'
            )
        return self

    @property
    def file(self) -> File | None:
        """What the path holds afterwards."""
        if self.content is None:
            return None
        return File(self.content.encode(), EXECUTABLE if self.executable else REGULAR)


class ScenarioCommit(Model):
    message: Annotated[Filled, AfterValidator(lambda message: message.rstrip("\n") + "\n")] = Field(
        description="The commit message."
    )
    author_date: Annotated[datetime, BeforeValidator(commit_date)] = Field(
        description="Year first, and later than the commit before. No zone means UTC."
    )
    files: tuple[ScenarioEdit, ...] = Field(description="What it changes. Other files carry over.")

    @property
    def subject(self) -> str:
        return self.message.strip().splitlines()[0]


class Scenario(Model):
    name: Annotated[str, AfterValidator(repository_name)] = Field(
        description="A valid GitHub repository name."
    )
    description: str = Field("", description="Never shown to an agent.")
    seeded_bug: str = Field("", description="What goes wrong, and in which commit. Never shown to an agent.")
    rubric: Filled | None = Field(None, description="A rubric file.")
    task: TaskSection | None = Field(
        None, description="A task's keys, which let the scenario be listed as a task."
    )
    files: tuple[ManifestEntry, ...] = Field(
        description="The manifest: each path that a commit touches, once."
    )
    commits: tuple[ScenarioCommit, ...] = Field(description="Oldest first.")

    @model_validator(mode="wrap")
    @classmethod
    def _sound_history(cls, written: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            scenario = validate(written)
        except ValidationError as error:
            # One bad value must not hide what else is wrong with the history.
            mistakes = Mistakes(_mistakes_in_legible_part(written))
            if not mistakes.mistakes:
                raise
            more = {"type": "value_error", "loc": (), "input": None, "ctx": {"error": mistakes}}
            details: list[Any] = [*error.errors(), more]
            raise ValidationError.from_exception_data(error.title, details) from None
        found = [
            *_manifest_mistakes([entry.path for entry in scenario.files], scenario._edits()),
            *_date_mistakes([commit.author_date for commit in scenario.commits]),
            *_tree_mistakes(scenario._edits()),
        ]
        if found:
            raise Mistakes(found)
        return scenario

    def _edits(self) -> list[tuple[ScenarioEdit, ...]]:
        return [commit.files for commit in self.commits]


def load_scenario(path: Path | str) -> Scenario:
    """Raises ScenarioError with all the file's mistakes."""
    try:
        return read_document(Path(path)).validate(Scenario)
    except ConfigError as error:
        raise ScenarioError(error.problems) from None


def _manifest_mistakes(
    manifest: Sequence[str], commits: Sequence[Sequence[ScenarioEdit]]
) -> Iterator[Mistake]:
    touched = {edit.path for edits in commits for edit in edits}
    listed = set()
    for index, path in enumerate(manifest):
        if path in listed:
            yield ("files", index), f"duplicate path {path!r} in the manifest; keep one entry"
        elif path not in touched:
            yield ("files", index), f"no commit touches {path!r}; write it in a commit, or remove this entry"
        listed.add(path)
    for number, edits in enumerate(commits):
        for index, edit in enumerate(edits):
            if edit.path not in listed:
                listed.add(edit.path)
                message = f"{edit.path!r} is not in the manifest; add it to the scenario's `files`"
                yield ("commits", number, "files", index), message


def _date_mistakes(dates: Sequence[datetime | None]) -> Iterator[Mistake]:
    previous = None
    for number, date in enumerate(dates):
        if date and previous and date <= previous:
            message = f"dates must strictly ascend; choose one after {previous:%Y-%m-%dT%H:%M:%SZ}"
            yield ("commits", number, "author_date"), message
        previous = date or previous


def _tree_mistakes(commits: Sequence[Sequence[ScenarioEdit]]) -> Iterator[Mistake]:
    if not commits:
        yield ("commits",), "is empty; add a commit"
    files: dict[str, ScenarioEdit] = {}
    folders: Counter[str] = Counter()  # how many files each holds
    for number, edits in enumerate(commits):
        if not edits:
            yield ("commits", number, "files"), "is empty; a commit must change at least one file"
        seen = set()
        # Deletions first, so that one commit can turn a file into a folder or back.
        for index, edit in sorted(enumerate(edits), key=lambda entry: not entry[1].delete):
            twice = f"duplicate path {edit.path!r} in one commit; keep one entry"
            if message := twice if edit.path in seen else _apply(edit, files, folders):
                yield ("commits", number, "files", index), message
            seen.add(edit.path)


def _apply(edit: ScenarioEdit, files: dict[str, ScenarioEdit], folders: Counter[str]) -> str | None:
    """Make the edit, or say why it cannot be made."""
    path, old = edit.path, files.get(edit.path)
    parents = list(accumulate(path.split("/")[:-1], "{}/{}".format))
    if edit.delete:
        if old is None:
            return f"{path!r} does not exist at this commit, so it cannot be deleted; remove this entry"
        del files[path]
        folders.subtract(parents)
        return None
    if old and (old.content, old.executable) == (edit.content, edit.executable):
        return f"{path!r} is rewritten with the same content; change it, or remove this entry"
    if old is None:
        if clash := path if folders[path] else next((name for name in parents if name in files), None):
            return f"{clash!r} would be both a file and a folder; rename one, or delete it first"
        folders.update(parents)
    files[path] = edit
    return None


def _mistakes_in_legible_part(written: Any) -> Iterator[Mistake]:
    """The rules that span entries, each applied only if what it needs can be read."""
    commits = _mappings(written, "commits", each_with="")
    if commits is None:
        return
    dates: list[datetime | None] = [None] * len(commits)
    for number, commit in enumerate(commits):
        with suppress(ValueError):
            dates[number] = commit_date(commit.get("author_date"))
    yield from _date_mistakes(dates)
    entries = [_mappings(commit, "files", each_with="path") for commit in commits]
    if None in entries:
        return
    edits = [[_legible_edit(entry) for entry in listed or ()] for listed in entries]
    yield from _tree_mistakes(edits)
    if (manifest := _mappings(written, "files", each_with="path")) is not None:
        yield from _manifest_mistakes([entry["path"] for entry in manifest], edits)


def _mappings(parent: Any, key: str, each_with: str) -> list[dict[str, Any]] | None:
    items = parent.get(key) if isinstance(parent, dict) else None
    legible = isinstance(items, list) and all(
        isinstance(item, dict) and (not each_with or isinstance(item.get(each_with), str)) for item in items
    )
    return items if legible else None


def _legible_edit(entry: dict[str, Any]) -> ScenarioEdit:
    try:
        return ScenarioEdit.model_validate(entry)
    except ValidationError:  # already reported; stand in for it with content unlike any other
        return ScenarioEdit.model_construct(path=entry["path"], content=f"\0{id(entry)}")
