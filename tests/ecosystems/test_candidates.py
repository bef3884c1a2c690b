"""What `init` learns from CI and task runners, before it runs anything."""

import json
import os

import pytest

from agentcompat.ecosystems.candidates import candidates_for
from agentcompat.ecosystems.discovery import find_projects
from agentcompat.git.start import capture
from tests.support.repos import make_repo, write

WORKFLOW = ".github/workflows/test.yml"
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\n[project.optional-dependencies]\nfast = ["orjson"]\n'
    '[dependency-groups]\ntests = ["pytest"]\nqa = ["mock"]\n',
    "tests/test_a.py": "def test_a(): pass\n",
}
PYTEST = "python -m pytest -q"


@pytest.fixture
def candidates(tmp_path):
    def of(files):
        tree = capture(str(make_repo(tmp_path, files))).tree
        return [each for ways in candidates_for(tree, find_projects(tree)) for each in ways]

    return of


def workflow(*steps, on="push", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: json.dumps({"on": on, "jobs": {"test": {**job, "steps": steps}}})}


@pytest.mark.parametrize(
    ("line", "test"),
    [
        ("pytest -vv --cov shop --cov-report=xml -n auto tests -W error", f"{PYTEST} tests -W error"),
        ("uv run --python 3.12 --locked pytest -m 'not slow' -x", f"{PYTEST} -m 'not slow'"),
        ("poetry run python -Im coverage run --source shop -m pytest --splits 4 --group 1", PYTEST),
        ("pytest --db ${{ secrets.DB }} --runslow $EXTRA", None),
        ("xvfb-run true; ${PREFIX}coverage run $flags ./runtests.py -v 2", "python runtests.py"),
        ("coverage run $(which django-admin) test --settings=t.s", "python -m django test --settings=t.s"),
        ("cd tests && python -m unittest", "cd tests && python -m unittest"),
        ("make -C tests unit", f"cd tests && {PYTEST} --doctest-modules"),
        ("scripts/ci", f"{PYTEST} --strict-markers"),
    ],
)
def test_the_runner_is_taken_from_ci_without_its_reports(candidates, line, test):
    files = {
        "runtests.py": "",
        "tests/Makefile": "RUN ?= pytest\nunit: lint all\nlint:\n\truff .\nall:\n\t@$(RUN) \\\n\t --doctest-modules\n",
        "scripts/ci": '#!/bin/sh\nif true; then pytest --strict-markers "$@"; fi\n',
    }
    first = candidates(PYTHON | files | workflow(line))[0]
    assert (first.source, first.tests) == (WORKFLOW, (test or PYTEST,))


@pytest.mark.parametrize(
    "files",
    [
        workflow("pytest -m slow"),
        workflow("pytest x", on={"schedule": []}),
        workflow("pytest x", **{"runs-on": "windows-latest"}),
        workflow({"uses": "actions/checkout@v4", "with": {"repository": "other/one"}}, "pytest x"),
        workflow({"run": "pytest x", "if": "runner.os == 'macOS'"}),
        workflow("echo pytest x; pip install pytest; pytest --version"),
        {WORKFLOW: "jobs: [\n"},
        {WORKFLOW: "on: push\njobs: {a: text, b: {steps: 1, services: [x], strategy: {matrix: text}}}"},
        {
            "Makefile": "test: test\n\t$(MAKE) test\nA = $(A)$(A)\n",
            "tox.ini": "no section",
            "noxfile.py": "(",
        },
    ],
)
def test_what_is_not_the_main_suite_is_passed_over(candidates, files):
    first = candidates(PYTHON | files)[0]
    assert (first.source, first.tests) == ("", (PYTEST,))


TOX_INI = """\
[base]
deps = Django>=4,<6
[testenv]
extras = fast
setenv =
    MODE = {env:MODE:test}
    odd: ODD = 1
deps =
    {[base]deps}
    -r{toxinidir}/ci.txt
    drf315: djangorestframework~=3.15
    py27: mock
    main: https://packages.example/main.zip
commands = {envpython} -m pytest \\
    --basetemp={envtmpdir} {posargs:tests}
"""
TOX_TOML = """\
[env_run_base]
extras = ["fast"]
deps = ["Django>=4,<6", "-r ci.txt", "djangorestframework"]
set_env = {MODE = "test"}
commands = [["pytest", {replace = "posargs", default = ["tests"], extend = true}]]
"""
NOXFILE = """\
@nox.session
def lint(session): session.run("ruff")
@nox.session(python=["3.12"])
def tests(session):
    session.install("-e", ".[fast]", "Django>=4,<6", "-r", "ci.txt", "djangorestframework", PINNED)
    session.run("pytest", "tests", *session.posargs, env={"MODE": "test"})
"""
GITLAB = """\
.base: {before_script: ["pip install '.[fast]' 'Django>=4,<6' -r ci.txt djangorestframework tox"]}
unit: {extends: .base, variables: {MODE: test, PIP_CACHE_DIR: x}, script: [pytest tests]}
"""


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": TOX_INI},
        {"tox.ini": "\ufeff" + TOX_INI.replace("\n", "\r\n")},
        {"tox.toml": TOX_TOML},
        {"noxfile.py": NOXFILE},
        {".gitlab-ci.yml": GITLAB},
        {"tox.ini": TOX_INI} | workflow("pip install numpy", "python -m tox -e ${{ format('py{0}', 1) }}"),
    ],
)
def test_packages_and_variables_are_learnt_too(candidates, files):
    first = candidates(PYTHON | {"ci.txt": ""} | files)[0]
    [install] = first.install
    assert (first.tests, first.env) == ((f"{PYTEST} tests",), {"MODE": "test"})
    assert install.groups == ("fast", "ci.txt")
    assert install.packages == ("pytest", "django<6", "djangorestframework")


def test_the_order_is_ci_then_task_runners_then_manifests_then_more_packages_then_cis_version(candidates):
    version = {"uses": "actions/setup-python@v5", "with": {"python-version": "${{ matrix.python }}"}}
    matrix = {"matrix": {"python": ["3.9", "3.13", "3.15-dev", "pypy3.11"]}}
    files = {"Makefile": "test:\n\tpytest b\n", "runtests.py": ""} | workflow(
        version, "pytest a", strategy=matrix
    )
    found = [
        (*each.tests, each.install[0].groups, each.install[0].version) for each in candidates(PYTHON | files)
    ]
    assert found == [
        (f"{PYTEST} a", (), None),
        (f"{PYTEST} b", (), None),
        ("python runtests.py", (), None),
        (PYTEST, (), None),
        (f"{PYTEST} a", ("tests", "fast"), None),
        (PYTEST, ("tests", "fast"), None),
        (f"{PYTEST} a", (), "3.13"),
        ("make test", (), None),
    ]


def test_cis_database_is_stood_in_for_in_any_language(candidates):
    services = {
        "db": {"image": "postgres:16", "env": {"POSTGRES_USER": "a b"}, "ports": ["5433:5432"]},
        "queue": {"image": "registry.example/rabbitmq:3"},
    }
    env = {"URL": "postgres://a:db@db:5433/db", "DB_HOST": "db", "DB_NAME": "db", "KEY": "${{ secrets.KEY }}"}
    files = {"go.mod": "", "a_test.go": ""} | workflow("go test ./...", services=services, env=env)
    first = candidates(files)[0]
    assert first.env == {"URL": "postgres://a:db@localhost:5433/db", "DB_HOST": "localhost", "DB_NAME": "db"}
    assert first.services[0].command.endswith("createdb -h localhost -p 5433 -U 'a b' -- 'a b'")
    assert "CI also starts rabbitmq" in first.notes[0]


@pytest.mark.parametrize(
    ("line", "test"),
    [
        ("go test -race -tags 'a b' ./x -short", "go test ./... -tags 'a b' -short"),
        ("go test -tags $TAGS -v ./...", "go test ./..."),
        ("cargo test --verbose --features=fast", "cargo test --offline --features=fast"),
    ],
)
def test_options_that_decide_what_is_compiled_are_kept(candidates, line, test):
    files = (
        {"go.mod": "", "a_test.go": ""} if line.startswith("go") else {"Cargo.toml": "", "a.rs": "#[test]"}
    )
    assert candidates(files | workflow(line))[0].tests == (test,)


def test_cis_made_up_key_reaches_the_tests_and_not_the_agents(candidates):
    first = candidates(PYTHON | workflow("pytest", env={"OPENAI_API_KEY": "made up"}))[0]
    assert (first.env, first.tests) == ({}, (f"export OPENAI_API_KEY='made up' && {PYTEST}",))


def test_a_composed_database_is_migrated_in_the_command_that_tests_it(candidates):
    files = {
        ".env": "NAME=shop\n",
        "compose.yml": "services:\n  web: {image: redis}\n"
        "  db: {image: postgres, environment: ['POSTGRES_DB=${NAME?}']}",
        "scripts/prestart.sh": "alembic upgrade head",
    }
    first = candidates(
        PYTHON | files | workflow("docker compose up -d db", "sh scripts/prestart.sh", "pytest")
    )[0]
    [service] = first.services
    assert service.command.endswith("-- shop")
    assert (first.builds, first.tests) == ((), (f"sh scripts/prestart.sh && {PYTEST}",))


def test_a_step_belongs_to_the_project_in_whose_folder_it_runs(candidates):
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in PYTHON.items()}
    found = candidates(files | workflow({"run": "pytest --strict", "working-directory": "b"}))
    assert {(each.folder, *each.tests) for each in found if each.source} == {
        ("b", f'cd b && PATH="$PWD/.venv/bin:$PATH" {PYTEST} --strict')
    }


def test_javascript_falls_back_on_cis_script_a_build_and_the_bare_runner(candidates):
    scripts = {"test": "sh fetch.sh && jest", "ci": "jest --ci", "build": "tsc"}
    files = {"package.json": json.dumps({"scripts": scripts})} | workflow("npm run ci", env={"TZ": "UTC"})
    found = candidates(files)
    assert found[0].env == {"CI": "true", "TZ": "UTC"}
    assert [(*each.builds, *each.tests) for each in found if "TZ" in each.env] == [
        ("npm test",),
        ("npm run ci",),
        ("npm run build", "npm test"),
        ("npx --no -- jest",),
        ("npm run build", "npx --no -- jest"),
    ]


@pytest.mark.parametrize(("pins", "versions"), [({}, [None, "99"]), ({".nvmrc": "98"}, [None])])
def test_the_newest_node_is_tried_last_unless_one_is_pinned(
    candidates, tmp_path_factory, monkeypatch, pins, versions
):
    tools = tmp_path_factory.mktemp("tools")
    write(tools, {f"{each}/node": f"#!/bin/sh\necho v{each}.0.0\necho $0\n" for each in (98, 99)})
    monkeypatch.setenv("PATH", f"{tools}/98:{tools}/99:{os.environ['PATH']}")
    found = candidates({"package.json": json.dumps({"scripts": {"test": "mocha"}}), "test/a.js": "", **pins})
    assert list(dict.fromkeys(each.install[0].version for each in found)) == versions
