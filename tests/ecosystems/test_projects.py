import json

import pytest

from agentcompat.ecosystems.discovery import find_projects
from agentcompat.ecosystems.node.package_scripts import steps_of
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.python.needs import needs_of_tests
from agentcompat.git.start import capture
from tests.support.repos import make_repo

TEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = "import unittest\n"
SHOP = '\ufeff[project]\r\nname = "shop"\r\n'
GROUPS = SHOP + '[dependency-groups]\ndev = ["ruff"]\ntests = ["pytest>=8", "Freeze_Gun"]\n'


@pytest.fixture
def found(tmp_path):
    return lambda files: find_projects(capture(str(make_repo(tmp_path, files))).tree, on_host=False)


def package(fields=None, **scripts):
    return json.dumps(
        {"scripts": {name.replace("_", ":"): line for name, line in scripts.items()}, **(fields or {})}
    )


@pytest.mark.parametrize(
    ("files", "needs"),
    [
        ({"pyproject.toml": GROUPS}, ("group", "tests")),
        ({"pyproject.toml": SHOP + '[project.optional-dependencies]\ndev = ["pytest"]'}, ("extra", "dev")),
        ({"setup.py": "setup(extras_require={'testing': ['mock']})"}, ("extra", "testing")),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntest =\n  mock\n"}, ("extra", "test")),
        ({"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  mock\n  old: six\n"}, ("tool", "test")),
        ({"requirements.txt": "", "requirements/dev.txt": "pytest"}, ("file", "requirements/dev.txt")),
        ({"pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest = "*"'}, ("poetry", "qa")),
    ],
)
def test_python_finds_what_the_tests_need(tmp_path, files, needs):
    root = Folder(capture(str(make_repo(tmp_path, files))).tree)
    found = needs_of_tests(root, root.manifest("pyproject.toml"))
    assert (found.kind, found.name) == needs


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
    assert [project.tests for project in found(files)] == [(f"python {test}",)]


def test_a_uv_workspace_has_one_environment(found):
    files = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["p/*"]'}
    files |= {f"p/{name}/{file}": "" for name in "ab" for file in ("pyproject.toml", "tests/test_a.py")}
    [project] = found(files)
    assert project.tests == tuple(f"cd p/{name} && python -m pytest -q" for name in "ab")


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
    ("root", "member", "commands"),
    [
        (
            "nx affected --targets=lint,test:lib",
            "vitest",
            ["pnpm --filter './p/*' run build", "pnpm -r run test:lib"],
        ),
        ("pnpm -r run test:lib", "vitest", ["pnpm --filter './p/*' run build", "pnpm test"]),
        ("pnpm -r run test:lib", "playwright test", []),
    ],
)
def test_a_monorepo_is_tested_by_its_members_own_scripts(found, root, member, commands):
    files = {"pnpm-workspace.yaml": "", "package.json": package(test=root)}
    files["p/a/package.json"] = package(
        {"main": "dist/a.js"}, test_lib=member, test_watch="vitest", build="tsc"
    )
    assert [line for project in found(files) for line in (*project.builds, *project.tests)] == commands


@pytest.mark.parametrize(("scripts", "test"), [({"test": "bun test src"}, "bun run test"), ({}, "bun test")])
def test_bun_runs_the_script_or_else_its_own_runner(found, scripts, test):
    [project] = found({"bun.lock": "", "package.json": package(**scripts), "a.test.ts": 'import "bun:test"'})
    assert project.tests == (test,)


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


@pytest.mark.parametrize("ending", ["", " > log", " || true"])
def test_a_script_that_runs_several_is_taken_apart_however_its_line_ends(ending):
    scripts = {"test": f"run-s unit lint{ending}", "unit": "jest", "lint": "eslint ."}
    assert [step.line for step in steps_of(scripts, "test")] == ["jest", "eslint ."]
