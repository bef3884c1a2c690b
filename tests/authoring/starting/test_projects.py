import json

import pytest

from agentcompat.ecosystems import find_projects
from agentcompat.git.start import capture
from tests.support.repos import make_repo

TEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = "import unittest\n"
SHOP = '\ufeff[project]\r\nname = "shop"\r\n'
GROUPS = SHOP + '[dependency-groups]\ndev = ["ruff"]\ntests = ["pytest>=8", "Freeze_Gun"]\n'
PIP = ".venv/bin/pip install -q"


@pytest.fixture
def found(tmp_path):
    return lambda files: find_projects(capture(str(make_repo(tmp_path, files))).tree, on_host=False)


def package(fields=None, **scripts):
    return json.dumps(
        {"scripts": {name.replace("_", ":"): line for name, line in scripts.items()}, **(fields or {})}
    )


@pytest.mark.parametrize(
    ("files", "install"),
    [
        ({"pyproject.toml": GROUPS}, f"{PIP} -e . --group tests pytest || {PIP} -e . pytest freeze-gun"),
        (
            {"pyproject.toml": SHOP + '[project.optional-dependencies]\ndev = ["pytest"]'},
            "-e '.[dev]' pytest",
        ),
        ({"setup.py": "setup(extras_require={'testing': ['mock']})"}, "-e '.[testing]' pytest"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntest =\n  mock\n"}, "-e '.[test]' pytest"),
        ({"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  mock\n  old: six\n"}, "-e . pytest mock"),
        (
            {"requirements.txt": "", "requirements/dev.txt": "pytest"},
            "-r requirements.txt -r requirements/dev.txt",
        ),
        ({"pyproject.toml": GROUPS, "uv.lock": ""}, "--no-default-groups --group tests --python .venv ||"),
        ({"pyproject.toml": GROUPS, "pdm.lock": ""}, "pdm install -G tests ||"),
        (
            {"pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest = "*"', "poetry.lock": ""},
            "poetry install -n --only main,qa ||",
        ),
        ({"pyproject.toml": SHOP, "uv.lock": ""}, "uv pip install --no-cache -e . pytest"),
    ],
)
def test_python_installs_what_the_tests_need(found, files, install):
    [project] = found(files | TEST)
    assert install in project.setup[-1]
    assert project.tests == (".venv/bin/python -m pytest -q",)


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"tests/test_a.py": UNITTEST}, "-m unittest discover -s tests"),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, "-m unittest discover"),
        ({"manage.py": "", "shop/tests.py": ""}, "manage.py test"),
        (TEST | {"examples/setup.py": "", "examples/test_b.py": ""}, "-m pytest -q tests"),
        ({"tests.py": "def test_a(): pass"}, "-m pytest -q tests.py"),
    ],
)
def test_python_runs_the_projects_own_runner(found, files, test):
    assert [project.tests for project in found(files)] == [(f".venv/bin/python {test}",)]


def test_a_neighbour_in_a_monorepo_is_installed_from_the_tree(found):
    files = {
        "core/pyproject.toml": SHOP,
        "api/pyproject.toml": '[project]\nname = "api"\ndependencies = ["Shop"]',
    }
    [project] = found(files | {"api/tests/test_a.py": ""})
    assert project.setup[-1] == f"cd api && {PIP} -e ../core -e . pytest"


def test_a_uv_workspace_has_one_environment(found):
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["p/*"]'}
    files |= {f"p/{name}/{file}": "" for name in "ab" for file in ("pyproject.toml", "tests/test_a.py")}
    [project] = found(files)
    assert "--all-packages" in project.setup[2]
    assert project.tests == tuple(f"cd p/{name} && ../../.venv/bin/python -m pytest -q" for name in "ab")


@pytest.mark.parametrize(
    ("scripts", "tests"),
    [
        ({"test": "jest"}, ["npm test"]),
        ({"pretest": "tsc", "test": "node --test dist"}, ["npm test"]),
        ({"test": "xo && TZ=UTC jest --watchAll"}, ["TZ=UTC npx --no -- jest"]),
        ({"pretest": "npm run lint", "lint": "sh lint.sh", "test": "vitest watch"}, ["npx --no -- vitest"]),
        (
            {"test": "run-s test:*", "test_a": "jest a", "test_types": "tsc", "test_b": "node --test"},
            ["npx --no -- jest a", "node --test"],
        ),
        ({"test": "mocha --reporter spec a"}, ["npm test"]),
        ({"test": "npm run test"}, ["npm test"]),
        ({"test": "eslint .", "test_unit": "jest"}, ["npm run test:unit"]),
        ({"test": 'echo "Error: no test specified" && exit 1'}, []),
    ],
)
def test_a_test_script_neither_lints_nor_watches(found, scripts, tests):
    assert [
        test for project in found({"package.json": package(**scripts)}) for test in project.tests
    ] == tests


@pytest.mark.parametrize(
    ("files", "fields", "installed"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, {}, "pnpm@8"),
        ({"yarn.lock": ""}, {}, "yarn@1"),
        ({"yarn.lock": ""}, {"packageManager": "yarn@4.1.0+sha1.abc; rm"}, "@yarnpkg/cli-dist@4.1.0"),
    ],
)
def test_the_package_manager_is_installed_by_setup(found, files, fields, installed):
    [project] = found(files | {"package.json": package(fields, test="jest")})
    assert project.setup[0].endswith(f" {installed}")


def test_a_workspace_is_installed_and_built_once_and_tested_by_member(found):
    files = {"package.json": package({"workspaces": ["p/*"]}, build="tsc -b")}
    files |= {f"p/{name}/package.json": package({"main": "dist/a.js"}, test="jest") for name in "ab"}
    [project] = found(files | {"examples/a/package.json": package(test="jest")})
    assert (project.builds, project.tests) == (
        ("npm run build",),
        ("cd p/a && npm test", "cd p/b && npm test"),
    )


def test_compiled_projects_are_warmed_in_setup_each_in_its_folder(found):
    files = {
        "Cargo.toml": "[workspace]",
        "crate/Cargo.toml": "",
        "crate/src/lib.rs": "#[test]",
        "Makefile": "test:",
    }
    files |= {
        "it's/go.mod": "",
        "it's/a_test.go": "",
        "untested/go.mod": "",
        "java/pom.xml": "",
        "kt/build.gradle": "",
    }
    rust, go, maven, gradle = found(files)
    assert rust.setup[-1] == "cargo test --offline --workspace --no-run || true"
    assert go.setup[-1] == "cd 'it'\"'\"'s' && (go test -run NONE ./... || true)"
    assert (maven.summary, gradle.summary) == ("Maven", "Gradle")


def test_make_is_the_last_resort(found):
    assert [project.tests for project in found({"Makefile": "test := 1\ncheck: all\n"})] == [("make check",)]
