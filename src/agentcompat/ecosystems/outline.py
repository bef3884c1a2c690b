"""What a source file defines, names and says, in the same terms for every language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

DefinitionKind = Literal["function", "type", "value"]
SiteKind = Literal["operator", "condition", "number", "boolean", "statement", "returned"]


class Span(NamedTuple):
    """Offsets count the bytes of the file as it is, with any BOM and CRs. Lines count from 1."""

    start: int
    end: int
    line: int
    last_line: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def replaced(self, content: bytes, new: bytes) -> bytes:
        return content[: self.start] + new + content[self.end :]


@dataclass(frozen=True, kw_only=True)
class Definition:
    """Anything that other code can name. What is local to a function is not listed."""

    name: str
    owners: tuple[str, ...] = ()
    """The types and modules around it, outermost first."""
    kind: DefinitionKind
    signature: str
    """On one line, without its body or value."""
    parameters: tuple[str, ...] = ()
    doc: str = ""
    public: bool
    span: Span
    body: Span | None = None
    """A function's body, with its braces and without its docstring."""

    @property
    def qualified_name(self) -> str:
        return ".".join((*self.owners, self.name))


class Token(NamedTuple):
    text: str
    span: Span


class Site(NamedTuple):
    """A place where a small edit changes what the code does."""

    kind: SiteKind
    """An `operator` is binary, or an augmented assignment's. A `statement` is a call or an assignment."""
    text: str
    span: Span


class Call(NamedTuple):
    name: str
    """Without what it is a member of."""
    positional: int
    span: Span


@dataclass(frozen=True, kw_only=True)
class Outline:
    """Each part is in the order of the file."""

    definitions: tuple[Definition, ...] = ()
    names: tuple[Token, ...] = ()
    """Every identifier that it uses, with attributes, keyword arguments and imported names."""
    strings: tuple[Token, ...] = ()
    """The value of each literal, with `{}` for what is interpolated. Docstrings and imports are left out."""
    variables: tuple[Token, ...] = ()
    """Each name where it is given a value, local or not."""
    sites: tuple[Site, ...] = ()
    titled: tuple[Token, ...] = ()
    """Calls that take a title and a function, as tests do in some languages: the title, and the call's span."""
    rows: tuple[Span, ...] = ()
    """The members of what may be a table of test cases."""
    row_names: tuple[Span, ...] = ()
    """Lists that name a table's rows by their position, and so are wrong for a part of the table."""
    assertions: tuple[Span, ...] = ()
    labels: tuple[Token, ...] = ()
    """The strings in which assertions say what they check, where it is the custom to say that and not what failed."""
    calls: tuple[Call, ...] = ()
    """Only in languages where a call may leave arguments out."""
    tests: tuple[Span, ...] = ()
    """Items among the product's code that are compiled only for tests, with their attributes."""
