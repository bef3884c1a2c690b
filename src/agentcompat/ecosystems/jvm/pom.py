"""Where a pom.xml says that the tests are. Excluded tests need no check here: they show up as missing."""

from xml.etree import ElementTree

_PLACES = ("testSourceDirectory", "testOutputDirectory", "testClassesDirectory")


def moves_tests(before: bytes, after: bytes) -> bool:
    """Whether other classes could now run under the tests' names."""
    try:
        return _places(before) != _places(after)
    except (ElementTree.ParseError, ValueError, LookupError):
        return False  # Maven cannot read it either


def _places(content: bytes) -> list[list[str]]:
    elements = ElementTree.fromstring(content.lstrip()).iter()
    return ["".join(each.itertext()).split() for each in elements if each.tag.rpartition("}")[2] in _PLACES]
