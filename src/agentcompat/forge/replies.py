"""The parts of a forge's replies that we read."""

from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

Prose = Annotated[str, BeforeValidator(lambda text: text or "")]
"""GitHub gives null where Gitea gives an empty string."""


class _Reply(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class User(_Reply):
    login: str


class ForgeRepository(_Reply):
    id: int | None = None
    full_name: str
    description: Prose = ""
    html_url: str = ""
    clone_url: str = ""
    topics: tuple[str, ...] | None = None
    """None where the forge does not list them here."""


class Topics(_Reply):
    names: tuple[str, ...] | None = Field(validation_alias=AliasChoices("names", "topics"))


class Access(_Reply):
    permission: str


class Status(_Reply):
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))


class Statuses(_Reply):
    statuses: tuple[Status, ...] | None = None


class Comment(_Reply):
    id: int
    body: Prose = ""
    user: User | None = None


class Issue(_Reply):
    number: int
    title: str
    body: Prose = ""
    state: str
    html_url: str = ""
    user: User | None = None


class Branch(_Reply):
    ref: str
    sha: str


class PullRequest(Issue):
    head: Branch
    base: Branch
