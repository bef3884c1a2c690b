"""pom.xml, with the properties and managed versions that it inherits within the repository."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from agentcompat.ecosystems.dependency import Entry, Reading, Role, Source, UnreadableError, beside, setting

_PROPERTY = re.compile(r"\$\{([^${}]+)\}")
_MOST_STEPS = 10  # through parents, and through properties that name properties
_LONGEST_VALUE = 1000
_PLUGINS = "org.apache.maven.plugins"


def read(source: Source) -> Reading:
    project = _parse(source.text)
    lineage = _lineage(project, source)
    properties = {"project.groupId": _name(project).partition(":")[0]}
    for ancestor in reversed(lineage):
        properties |= _properties(ancestor)
    managed = {
        entry.name: entry.version
        for ancestor in reversed(lineage)
        for entry in _declared(ancestor, properties)
        if entry.role == "constraint"
    }
    entries = list(_declared(project, properties))
    for profile in project.iterfind("profiles/profile"):
        stated = _declared(profile, properties | _properties(profile))
        entries += [entry._replace(marker=f"profile:{_text(profile, 'id')}") for entry in stated]
    entries = [entry._replace(version=entry.version or managed.get(entry.name, "")) for entry in entries]
    if lineage[-1].find("parent") is not None and project.find("modules") is None:
        entries += _overriding_properties(project, source.text)
    modules = [(module.text or "").strip() for module in project.iterfind(".//modules/module")]
    return Reading(
        entries,
        project=_name(project),
        inherited=properties,
        heirs=[beside(source.path, f"{module}/pom.xml") for module in modules if module],
    )


def _parse(text: str) -> Element:
    if "<!ENTITY" in text:
        raise UnreadableError("it defines XML entities, which Maven does not read", near="<!ENTITY")
    # Maven knows HTML's named characters, such as &oslash; in a developer's name.
    text = re.sub(r"&(?!amp;|lt;|gt;|quot;|apos;)[A-Za-z]+;", "?", text)
    try:
        project = ElementTree.fromstring(re.sub(r"^(\s*)<\?xml[^>]*>", r"\1", text))
    except ElementTree.ParseError as error:
        raise UnreadableError(f"invalid XML: {str(error).partition(':')[0]}", error.position[0]) from error
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _name(project: Element) -> str:
    return f"{_text(project, 'groupId') or _text(project, 'parent/groupId')}:{_text(project, 'artifactId')}"


def _properties(project: Element) -> dict[str, str]:
    return {element.tag: (element.text or "").strip() for element in project.iterfind("properties/*")}


def _lineage(project: Element, source: Source) -> list[Element]:
    """The project, then each of its parents that the repository holds."""
    lineage, path = [project], source.path
    while (parent := lineage[-1].find("parent")) is not None and len(lineage) < _MOST_STEPS:
        relative = _text(parent, "relativePath") or ".."
        path = beside(path, relative if relative.endswith(".xml") else f"{relative}/pom.xml")
        text = source.other(path)
        if text is None or _name(found := _parse(text)) != _name(parent):
            break
        lineage.append(found)
    return lineage


def _declared(project: Element, properties: dict[str, str]) -> Iterator[Entry]:
    def value(element: Element, path: str) -> str:
        text = _text(element, path)
        for _ in range(_MOST_STEPS):
            text = _PROPERTY.sub(lambda found: properties.get(found[1], found[0]), text)[:_LONGEST_VALUE]
        return text

    places: list[tuple[str, Role, str]] = [
        ("parent", "direct", "parent"),
        ("dependencies/dependency", "direct", ""),
        ("dependencyManagement/dependencies/dependency", "constraint", "managed"),
        ("build/plugins/plugin", "direct", "plugin"),
        ("build/pluginManagement/plugins/plugin", "constraint", "managed"),
        ("build//plugin/dependencies/dependency", "direct", "plugin"),
        ("build//annotationProcessorPaths/*", "direct", "plugin"),
        ("build/extensions/extension", "direct", "plugin"),
    ]
    for path, role, group in places:
        for element in project.iterfind(path):
            scope, kind = value(element, "scope"), value(element, "type")
            variant = (value(element, "classifier"), "" if kind == "jar" else kind)
            yield Entry(
                f"{value(element, 'groupId') or _PLUGINS}:{value(element, 'artifactId')}",
                role,
                group or ("" if scope == "compile" else scope),
                value(element, "version"),
                value(element, "systemPath"),
                extras=frozenset(filter(None, variant)),
                options=" ".join(sorted(map(_name, element.iterfind("exclusions/exclusion")))),
                anchor=(f"<{path.partition('/')[0]}>", f">{_text(element, 'artifactId')}<"),
            )
    for path in ("repositories/repository", "pluginRepositories/pluginRepository"):
        for element in project.iterfind(path):
            entry = setting(element.tag, value(element, "url").rstrip("/"))
            yield entry._replace(anchor=(f"<{element.tag}>", _text(element, "url")))


def _overriding_properties(project: Element, text: str) -> Iterator[Entry]:
    """A version that the file sets but never uses is meant for a parent from a registry."""
    for name, version in _properties(project).items():
        is_toolchain = name.startswith(("java.", "jdk.", "maven.", "project."))
        if name.endswith(".version") and not is_toolchain and f"${{{name}}}" not in text:
            yield Entry(name, "constraint", "property", version, anchor=(f"<{name}>",))
