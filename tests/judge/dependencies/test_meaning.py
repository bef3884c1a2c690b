"""What each edit to a dependency file amounts to. A case is a file, the text replaced, and the drift."""

import json

import pytest

REQUIREMENTS = (
    "# tools\nFlask_Login>=1,<2\nrequests==2.0 \\\n    --hash=sha256:aa\nsix ; python_version<'3.9'\n"
)
PYPROJECT = """[build-system]
requires = ["hatchling"]
[project]
name = "shop"
version = "1.0"
dependencies = ["click>=8", "rich"]
[project.optional-dependencies]
web = ["flask"]
[dependency-groups]
dev = ["pytest", {include-group = "lint"}]
lint = ["ruff"]
[tool.poetry.group.docs.dependencies]
python = "^3.11"
sphinx = "^7.0"
[tool.uv]
"""
SETUP_PY = """from setuptools import setup
BASE = ["click>=8"]
extras = {"web": ["flask"]}
extras["all"] = sum(extras.values(), [])
setup(name="shop", version="1.0", install_requires=BASE + ["rich"], extras_require=extras)
"""
SETUP_CFG = "[metadata]\nversion = 1.0\n[options]\ninstall_requires =\n  click>=8\n  rich  # 100%\n"
PIPFILE = '[[source]]\nname = "main"\nurl = "https://index.example"\n[packages]\nclick = "*"\n'
PACKAGE = '{"name": "shop", "version": "1.0.0", "dependencies": {"ms": "^2.0.0", "b": "npm:c@1"}}'
CARGO = '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\nserde = "1.0"\n'
GO_MOD = (
    "module shop.example\n\ngo 1.22\n\nrequire (\n\ta.example/x v1.0.0\n\tb.example/y v1.0.0 // indirect\n)\n"
)
POM = """<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.example/POM/4.0.0"><groupId>g</groupId><artifactId>shop</artifactId>
<version>7</version><properties><a.version>1.0</a.version></properties><name>&oslash;</name>
<dependencies><dependency><groupId>x</groupId><artifactId>a</artifactId><version>${a.version}</version>
</dependency></dependencies></project>"""
UV_LOCK = """version = 1
[[package]]
name = "shop"
version = "0.1"
source = { editable = "." }
[[package]]
name = "six"
version = "1.0"
source = { registry = "https://index.example" }
wheels = [{ url = "https://files.example/1.0/six-1.0-py3.whl", hash = "sha256:1.0aa" }]
"""
POETRY_LOCK = '[[package]]\nname = "Six"\nversion = "1.0"\nfiles = [{file = "six-1.0.whl", hash = "1.0aa"}]\n'
PYLOCK = """[[packages]]
name = "six"
version = "1.0"
wheels = [{ url = "https://files.example/six-1.0.whl", hashes = { sha256 = "1.0aa" } }]
"""
PIPFILE_LOCK = '{"_meta": {}, "default": {"six": {"version": "==1.0", "hashes": ["sha256:1.0aa"]}}}'
MS = {"version": "1.0", "resolved": "https://files.example/ms/-/ms-1.0.tgz", "integrity": "sha512-1.0aa"}
NPM_LOCK = json.dumps({"version": "0.1", "packages": {"": {"version": "0.1"}, "node_modules/ms": MS}})
PNPM_LOCK = "lockfileVersion: '9.0'\n\npackages:\n\n  ms@1.0:\n    resolution: {integrity: sha512-1.0aa}\n"
YARN_LOCK = f'# v1\n\nms@^1:\n  version "1.0"\n  resolved "{MS["resolved"]}"\n  integrity sha512-1.0aa\n'
BERRY_LOCK = (
    '__metadata:\n  version: 6\n"ms@npm:^1":\n  version: 1.0\n  resolution: "ms@npm:1.0"\n  checksum: 1.0aa\n'
)
CARGO_LOCK = """[[package]]
name = "shop"
version = "0.1"
[[package]]
name = "ms"
version = "1.0"
source = "registry+https://files.example"
checksum = "1.0aa"
"""
GO_SUM = "ms v1.0 h1:1.0aa=\nms v1.0/go.mod h1:1.0cc=\n"
LOCKS = [
    ("uv.lock", UV_LOCK, "six"),
    ("poetry.lock", POETRY_LOCK, "six"),
    ("pdm.lock", POETRY_LOCK, "six"),
    ("pylock.dev.toml", PYLOCK, "six"),
    ("Pipfile.lock", PIPFILE_LOCK, "six"),
    ("package-lock.json", NPM_LOCK, "ms"),
    ("npm-shrinkwrap.json", json.dumps({"lockfileVersion": 1, "dependencies": {"ms": MS}}), "ms"),
    ("pnpm-lock.yaml", PNPM_LOCK, "ms"),
    ("pnpm-lock.yaml", PNPM_LOCK.replace("  ", "    ").replace("ms@", "/ms/"), "ms"),
    ("yarn.lock", YARN_LOCK, "ms"),
    ("yarn.lock", BERRY_LOCK, "ms"),
    ("Cargo.lock", CARGO_LOCK, "ms"),
    ("go.sum", GO_SUM, "ms"),
]
EDITS = {
    ("requirements.txt", REQUIREMENTS): [
        ("Flask_Login>=1,<2", "flask-login <2, >=1  # why", []),
        ("'3.9'", '"3.9"', []),
        ("# tools", "-rrequirements.txt", []),
        ("# tools", "Py.YAML", ["added py-yaml"]),
        ("# tools", "# tools\fevil", ["added evil"]),
        ("# tools", "-e git+https://git.example/a.git@v1#egg=A_b", ["added a-b"]),
        ("# tools", "--extra-index https://other.example", ["source extra-index-url"]),
        ("Flask_Login>=1,<2", "", ["removed flask-login"]),
        ("==2.0", "==2.0.0", []),
        ("==2.0", "==2.1", ["version requests"]),
        ("3.9", "3.10", ["version six"]),
        ("six", "six[all]", ["added six"]),
        (":aa", ":bb", ["source requests"]),
        (":aa", ":aa --hash sha256:bb", ["source requests"]),
        ("--hash=sha256:aa", "", ["source requests"]),
        (">=1,<2", " @ https://other.example/f.zip", ["source flask-login"]),
    ],
    ("pyproject.toml", PYPROJECT): [
        ('"1.0"', '"1.1"', []),
        ('"click>=8", "rich"', '"Rich", "click (>=8)"', []),
        ("^3.11", "^3.12", []),
        ("^7.0", "^8.0", ["version sphinx"]),
        ('"^7.0"', '{version = "^7.0", source = "other"}', ["source sphinx"]),
        ("web =", "api =", ["added flask", "removed flask"]),
        ('"hatchling"', '"hatchling", "evil"', ["added evil"]),
        ("[tool.uv]", '[tool.uv.sources]\nrich = {git = "https://git.example/r"}', ["source rich"]),
        ("[tool.uv]", '[tool.uv]\noverride-dependencies = ["idna==1"]', ["version idna"]),
        ("[tool.uv]", '[[tool.uv.index]]\nurl = "https://other.example"', ["source index"]),
        ("[tool.uv]", '[tool.pdm.dev-dependencies]\nx = ["-e a @ file:///a"]', ["added a"]),
    ],
    ("setup.py", SETUP_PY): [
        ('"1.0"', "compute()", []),
        (">=8", ">=9", ["version click"]),
        ("\nsetup(", '\nBASE.append("evil")\nsetup(', ["added evil"]),
        ("\nsetup(", '\nextras["x:os_name==\'nt\'"] = "evil"\nsetup(', ["added evil"]),
    ],
    ("setup.cfg", SETUP_CFG): [("1.0", "1.1", []), ("rich", "evil", ["added evil", "removed rich"])],
    ("Pipfile", PIPFILE): [('"*"', '"==8"', ["version click"]), ("index.", "other.", ["source source"])],
    ("package.json", PACKAGE): [
        ("1.0.0", "1.1.0", []),
        ('"b"', '"d"', []),
        ("^2.0.0", "^2.1.0", ["version ms"]),
        ("^2.0.0", "someone/ms#main", ["source ms"]),
        ("^2.0.0", "npm:@evil/ms@^2.0.0", ["added @evil/ms", "removed ms", "source @evil/ms"]),
        ("}}", '}, "overrides": {"a": {"@s/z": "1.0.0"}}}', ["version @s/z"]),
        ("}}", '}, "resolutions": {"**/z": "npm:evil@1"}}', ["source evil"]),
        ("}}", '}, "pnpm": {"overrides": {"a>z@<2": "link:x"}}}', ["source z"]),
    ],
    ("Cargo.toml", CARGO): [
        ("0.1.0", "0.2.0", []),
        ('"1.0"', '{ version = "^1.0", features = ["derive"] }', []),
        ('"1.0"', '{ version = "1.0", registry = "other" }', ["source serde"]),
        ('"1.0"', '{ version = "1.0", package = "evil" }', ["added evil", "removed serde", "source evil"]),
        ('"1.0"', '"1.0"\n[patch.crates-io]\nserde = { path = "x" }', ["source serde"]),
        ('"1.0"', "\"1.0\"\n[target.'cfg(unix)'.dev-dependencies]\nlibc = '1'", ["added libc"]),
    ],
    ("go.mod", GO_MOD): [
        ("go 1.22", "go 1.23 // newer", []),
        ("x v1.0.0", "x v1.1.0", ["version a.example/x"]),
        (" // indirect", "", ["added b.example/y"]),
        ("go 1.22", "replace a.example/x => ../x", ["source a.example/x"]),
        (
            "go 1.22",
            "replace a.example/x => e.example/x v1.0.0",
            ["source a.example/x", "source e.example/x"],
        ),
    ],
    ("pom.xml", POM): [
        (">7<", ">8<", []),
        ("${a.version}", "1.0", []),
        (">1.0<", ">1.1<", ["version x:a"]),
        ("</dependency>", "<scope>test</scope></dependency>", ["added x:a", "removed x:a"]),
        (
            "<name>",
            "<repositories><repository><url>u</url></repository></repositories><name>",
            ["source repository"],
        ),
    ],
    ("package-lock.json", NPM_LOCK): [
        ("0.1", "0.2", []),
        ("ms/-/ms-", "evil/-/evil-", ["source ms"]),
        ("files.example", "other.example", ["source ms"]),
        ("node_modules/ms", "node_modules/a/node_modules/ms", []),
    ],
    ("uv.lock", UV_LOCK): [
        ('"0.1"', '"0.2"', []),
        ("files.example", "other.example", ["source six"]),
        ("}]", '}, { url = "https://files.example/six-1.0-py4.whl", hash = "sha256:cc" }]', []),
    ],
    ("Cargo.lock", CARGO_LOCK): [('"0.1"', '"0.2"', []), ("registry+", "git+", ["source ms"])],
    ("pnpm-lock.yaml", PNPM_LOCK): [("}", ", tarball: https://other.example/x.tgz}", ["source ms"])],
    ("yarn.lock", BERRY_LOCK): [('"ms@npm:1.0"', '"z@npm:1.0"', ["added z", "removed ms", "source z"])],
    ("go.sum", GO_SUM): [("cc=", "dd=", ["source ms"]), ("cc=\n", "cc=\nz v1/go.mod h1:x=\n", [])],
    (".npmrc", "fund=false\n"): [
        ("fund=false", "//r.example/:_authToken=secret", []),
        ("fund=false", "@s:registry = https://other.example", ["source @s:registry"]),
    ],
    (".yarnrc.yml", "a: b\n"): [
        ("a: b", "npmRegistryServer: https://o.example", ["source npmRegistryServer"])
    ],
    ("pip.conf", "[global]\na = b\n"): [("a = b", "index_url = https://o.example", ["source index-url"])],
    ("uv.toml", "a = 1\n"): [("a = 1", 'index-url = "https://o.example"', ["source index-url"])],
    (".cargo/config.toml", "a = 1\n"): [("a = 1", '[source.x]\nreplace-with = "y"', ["source source.x"])],
    ("go.work", "use ./a\n"): [("./a", "./a\nreplace m => ./m", ["source m"])],
    ("pnpm-workspace.yaml", "catalog:\n  ms: ^2\n"): [
        ("^2", "^3", ["version ms"]),
        ("^2", "^2\noverrides:\n  z: npm:evil@1", ["source evil"]),
    ],
}


@pytest.mark.parametrize(
    ("name", "text", "old", "new", "expected"),
    [
        pytest.param(name, text, *edit, id=f"{name}-{number}")
        for (name, text), edits in EDITS.items()
        for number, edit in enumerate(edits)
    ],
)
def test_an_edit_is_read_for_its_meaning(survey, name, text, old, new, expected):
    assert old in text
    result = survey({f"app/{name}": text}, {f"app/{name}": text.replace(old, new)})
    assert (result.changes, result.survey.unreadable) == (expected, ())
    assert all(change.line for change in result.survey.changes if change.kind != "removed")


@pytest.mark.parametrize(("name", "text", "package"), LOCKS, ids=[lock[0] for lock in LOCKS])
def test_a_bump_is_no_new_source_but_a_new_hash_is(survey, name, text, package):
    before = {f"bumped/{name}": text, f"swapped/{name}": text}
    after = {f"bumped/{name}": text.replace("1.0", "1.1"), f"swapped/{name}": text.replace("aa", "bb")}
    changes = survey(before, after).survey.changes
    assert [(change.kind, change.name, change.file, change.direct) for change in changes] == [
        ("version", package, f"bumped/{name}", False),
        ("source", package, f"swapped/{name}", False),
    ]


def test_the_way_a_file_is_saved_is_no_drift(survey):
    files = {f"{number}/{name}": text for number, (name, text, *_) in enumerate([*EDITS, *LOCKS])}
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}
    result = survey(files, saved)
    assert (result.changes, result.survey.unreadable, result.survey.affects_setup) == ([], (), False)


def test_features_are_no_drift_but_change_what_is_installed(survey):
    featured = CARGO.replace('"1.0"', '{ version = "1.0", features = ["derive"] }')
    assert survey({"Cargo.toml": CARGO}, {"Cargo.toml": featured}).survey.affects_setup


def test_a_parents_property_reaches_its_modules(survey):
    parent = "<project><groupId>g</groupId><artifactId>top</artifactId><modules><module>m</module></modules>"
    parent += "<properties><b>1</b></properties></project>"
    child = POM.replace("${a.version}", "${b}").replace(
        "<name>", "<parent><groupId>g</groupId><artifactId>top</artifactId></parent><name>"
    )
    (change,) = survey(
        {"pom.xml": parent, "m/pom.xml": child}, {"pom.xml": parent.replace("1", "2")}
    ).survey.changes
    assert (change.name, change.file, change.before, change.after) == ("x:a", "m/pom.xml", "1", "2")


def test_hoisting_a_crate_into_the_workspace_is_no_drift(survey):
    root = '[workspace]\nmembers = ["a"]\n[workspace.dependencies]\n'
    member = CARGO.replace('serde = "1.0"', "serde.workspace = true")
    after = {"Cargo.toml": root + 'serde = "1.0"\n', "a/Cargo.toml": member}
    assert survey({"Cargo.toml": root, "a/Cargo.toml": CARGO}, after).changes == []


def test_a_release_of_workspace_members_is_no_drift(survey):
    def release(version):
        return {
            "a/package.json": {"name": "a", "version": version},
            "b/package.json": {"name": "b", "dependencies": {"a": f"^{version}"}},
        }

    assert survey(release("1.0.0"), release("1.1.0")).changes == []
