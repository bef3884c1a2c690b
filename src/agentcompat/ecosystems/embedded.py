"""Take the tests out of a source file that holds both, as Rust's do, and put others in."""

from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.outline import Span


def can_hold_tests(path: str) -> bool:
    return ecosystem_of(path).compiles_inline_tests


def _items(path: str, content: bytes) -> list[Span]:
    """The file's top-level test items. Nested ones could not be moved into another version of the file."""
    outline = ecosystem_of(path).outline(path, content) if can_hold_tests(path) else None
    spans = outline.tests if outline else ()
    return [span for span in spans if content[: span.start][-1:] in b"\n\xbf"]  # \xbf is a BOM's last byte


def tests_of(path: str, content: bytes) -> bytes:
    return b"".join(content[span.start : span.end] + b"\n" for span in _items(path, content))


def without_tests(path: str, content: bytes) -> bytes:
    return with_tests(path, content, b"")


def with_tests(path: str, content: bytes, tests: bytes) -> bytes:
    """The file with `tests` at its end, in place of its own. Its other lines keep their numbers."""
    wanted = [tests[span.start : span.end] for span in _items(path, tests)]
    for span in reversed(_items(path, content)):
        item = content[span.start : span.end]
        if item.endswith(b";") and item in wanted:  # such as a module of macros, which must precede their use
            tests = tests.replace(item, b"", 1)
        else:
            content = span.replaced(content, b"\n" * item.count(b"\n"))
    return content + b"\n" + tests.removeprefix(b"\xef\xbb\xbf") if tests else content
