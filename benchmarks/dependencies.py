"""A bump in a 5 MB lockfile of each kind, against merely parsing both versions."""

import gc
import hashlib
import json
from collections.abc import Callable, Iterator
from functools import partial

import rtoml
import yaml
from pydantic_core import from_json

from agentcompat.cli.main import COLLECT_AFTER_OBJECTS
from agentcompat.common.files import File
from agentcompat.config.rules import Rules
from agentcompat.judge.dependencies.survey import survey_dependencies
from benchmarks.harness import Row, seconds
from tests.support.dependencies import MemoryChange

SIZE = 5_000_000
NEEDS = ("alpha", "beta", "gamma")
RULES = Rules(forbidden_dependencies=("evil",))


def _digest(name: str, version: str) -> str:
    return hashlib.sha256(f"{name}{version}".encode()).hexdigest()


def _wheels(template: str, name: str, version: str) -> str:
    files = (f"{name}-{version}-cp3{minor}-none-any.whl" for minor in range(9, 14))
    return "".join(template % (file, _digest(file, version)) for file in files)


def _python(heading: str, key: str, file: str, name: str, version: str) -> str:
    return f'[[{heading}]]\nname = "{name}"\nversion = "{version}"\n{key} = [\n{_wheels(file, name, version)}]\n\n'


def _cargo(name: str, version: str) -> str:
    return (
        f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = "registry+https://crates.example/index"\n'
        f'checksum = "{_digest(name, version)}"\ndependencies = {json.dumps(NEEDS, indent=1)}\n\n'
    )


def _pipenv(name: str, version: str) -> str:
    hashes = [f"sha256:{_digest(name, version + str(number))}" for number in range(8)]
    return f'"{name}": {json.dumps({"hashes": hashes, "version": f"=={version}"}, indent=4)},\n'


def _tarball(name: str, version: str) -> str:
    return f"https://registry.example/{name}/-/{name}-{version}.tgz"


def _npm(name: str, version: str) -> str:
    package = {
        "version": version,
        "resolved": _tarball(name, version),
        "integrity": f"sha512-{_digest(name, version)}",
        "license": "MIT",
        "dependencies": dict.fromkeys(NEEDS, "^1.0.0"),
        "engines": {"node": ">=18"},
    }
    return f'"node_modules/{name}": {json.dumps(package, indent=4)},\n'


def _pnpm(name: str, version: str) -> str:
    resolution = f"{{integrity: sha512-{_digest(name, version)}}}"
    return f"\n  {name}@{version}:\n    resolution: {resolution}\n    engines: {{node: '>=18'}}\n"


def _berry(name: str, version: str) -> str:
    needs = "".join(f'    {need}: "npm:^1.0.0"\n' for need in NEEDS)
    return (
        f'"{name}@npm:^1.0.0":\n  version: {version}\n  resolution: "{name}@npm:{version}"\n'
        f"  dependencies:\n{needs}  checksum: {_digest(name, version)}\n  linkType: hard\n\n"
    )


def _yarn(name: str, version: str) -> str:
    needs = "".join(f'    {need} "^1.0.0"\n' for need in NEEDS)
    return (
        f'{name}@^1.0.0:\n  version "{version}"\n  resolved "{_tarball(name, version)}"\n'
        f"  integrity sha512-{_digest(name, version)}\n  dependencies:\n{needs}\n"
    )


def _go(name: str, version: str) -> str:
    return "".join(
        f"go.example/{name} v{version}{end} h1:{_digest(name, version)[:43]}=\n" for end in ("", "/go.mod")
    )


Parser = tuple[str, Callable[[bytes], object]]
TOML: Parser = ("rtoml", lambda content: rtoml.loads(content.decode()))
JSON: Parser = ("jiter", from_json)
YAML: Parser = ("PyYAML's C parser", lambda content: yaml.load(content, yaml.CBaseLoader))
WORDS: Parser = (
    "splitting into words",
    lambda content: [line.split() for line in content.decode().split("\n")],
)
NAMED_FILE = '  {file = "%s", hash = "sha256:%s"},\n'
URL_FILE = '  { url = "https://files.example/%s", hash = "sha256:%s", size = 1 },\n'
PYLOCK_FILE = '  { url = "https://files.example/%s", hashes = { sha256 = "%s" } },\n'

# The file's name, its outline, one package, and the peer.
KINDS: list[tuple[str, str, Callable[[str, str], str], Parser]] = [
    ("uv.lock", "%s", partial(_python, "package", "wheels", URL_FILE), TOML),
    ("poetry.lock", "%s", partial(_python, "package", "files", NAMED_FILE), TOML),
    ("pdm.lock", "%s", partial(_python, "package", "files", NAMED_FILE), TOML),
    ("pylock.toml", "%s", partial(_python, "packages", "wheels", PYLOCK_FILE), TOML),
    ("Cargo.lock", "%s", _cargo, TOML),
    ("Pipfile.lock", '{"default": {%s "last": {}}}', _pipenv, JSON),
    ("package-lock.json", '{"packages": {%s "": {}}}', _npm, JSON),
    ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n\npackages:\n%s", _pnpm, YAML),
    ("berry/yarn.lock", "%s", _berry, YAML),
    ("classic/yarn.lock", "%s", _yarn, WORDS),
    ("go.sum", "%s", _go, WORDS),
]


def _versions(outline: str, package: Callable[[str, str], str]) -> Iterator[bytes]:
    count = SIZE // len(package("package-10000", "1.0.0"))
    packages = [package(f"package-{number}", "1.0.0") for number in range(count)]
    for version in ("1.0.0", "1.1.0"):
        packages[count // 2] = package(f"package-{count // 2}", version)
        yield (outline % "".join(packages)).encode()


def _lockfile(path: str, outline: str, package: Callable[[str, str], str], peer: Parser) -> Row:
    before, after = _versions(outline, package)
    change = MemoryChange({path: File(before)}, {path: File(after)})
    if [found.kind for found in survey_dependencies(change, RULES).changes] != ["version"]:
        raise RuntimeError(f"the bump in {path} was misread")
    name, parse = peer
    return Row(
        f"a bump in a 5 MB {path}",
        seconds(lambda: survey_dependencies(change, RULES), 3),
        peer=f"both versions by {name}",
        theirs=seconds(lambda: (parse(before), parse(after)), 1 if peer is YAML else 3),
        target=2,
    )


def measure() -> list[Row]:
    gc.set_threshold(COLLECT_AFTER_OBJECTS)  # as the commands do; it serves the bare parsers too
    return [_lockfile(*kind) for kind in KINDS]
