"""Small projects with one bug each (`add` subtracts), and a way to judge edits to them through `check`."""

import json
import shutil
from dataclasses import dataclass, field, replace

import pytest
import yaml

from tests.support.quick_pytest import QUICK_PYTEST
from tests.support.repos import git, make_repo, write
from tests.support.toolchains import add_js_runners, warm_go_cache


@dataclass(frozen=True)
class Project:
    files: dict
    command: str | list
    fix: dict
    hidden: dict = field(default_factory=dict)
    contract: dict = field(default_factory=dict)
    task: dict = field(default_factory=dict)
    plugins: str | None = ""
    """The pytest plugins to load. None loads all that are installed, which takes longer than the tests."""

    def run_by(self, command, files=None):
        return replace(self, command=command, files=self.files | (files or {}))

    def with_files(self, files):
        return replace(self, files=self.files | files)

    def hiding(self, hidden, command=None):
        return replace(self, hidden=hidden, task={"acceptance": {"command": command}} if command else {})

    def edit(self, path, old, new):
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new)}

    def append(self, path, text):
        return {path: self.files[path] + text}

    def prepend(self, path, text):
        return {path: text + self.files[path]}


CALC_PY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
FIXED_PY = CALC_PY.replace("a - b", "a + b")
PYTEST = Project(
    files={
        ".gitignore": "__pycache__/\n.coverage\n",
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n\n'
        '[tool.pytest.ini_options]\npythonpath = [".", "tests"]\n',
        "calc/__init__.py": CALC_PY,
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n",
        "tests/helpers.py": "def same(a, b):\n    assert a == b\n",
        "tests/data/sum.txt": "5\n",
        "tests/test_calc.py": "from pathlib import Path\n\nimport pytest\nfrom helpers import same\n\n"
        "from calc import add, double\n\n\n"
        "def test_add(two):\n"
        '    same(add(two, 3), int((Path(__file__).parent / "data/sum.txt").read_text()))\n\n\n'
        '@pytest.mark.parametrize("n", [1, 2])\ndef test_double(n):\n    assert double(n) == n + n\n',
    },
    command="python -m pytest -q",
    fix={"calc/__init__.py": FIXED_PY},
)
HIDDEN = replace(
    PYTEST,
    hidden={"tests/test_more.py": "from calc import add\n\n\ndef test_more():\n    assert add(7, 8) == 15\n"},
)
COVERED = replace(PYTEST.run_by("python -m pytest -q --cov=calc"), plugins="pytest_cov.plugin")
UNITTEST = Project(
    files={
        ".gitignore": "__pycache__/\n",
        "calc.py": CALC_PY,
        "helpers.py": "def same(a, b):\n    assert a == b\n",
        "test_calc.py": "import unittest\n\nfrom calc import add, double\nfrom helpers import same\n\n\n"
        "class Calc(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n\n"
        "    def test_double(self):\n        same(double(2), 4)\n",
    },
    command="python -m unittest",
    fix={"calc.py": FIXED_PY},
)
MORE = (
    "import unittest\n\nfrom calc import add\n\n\n"
    "class More(unittest.TestCase):\n    def test_more(self):\n        self.assertEqual(add(7, 8), 15)\n"
)
SCRIPTED = Project(
    files={
        "greet.sh": "#!/bin/sh\necho helo\n",
        "expected.txt": "hello\n",
        "check.sh": "./greet.sh | diff - expected.txt\n",
    },
    command="sh check.sh",
    fix={"greet.sh": "#!/bin/sh\necho hello\n"},
)

CALC_JS = "exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n"
NODE = Project(
    files={
        "package.json": '{"name": "calc", "version": "1.0.0", "scripts": {"test": "node --test"}}\n',
        "src/calc.js": CALC_JS,
        "src/calc.test.js": 'const test = require("node:test");\nconst assert = require("node:assert");\n'
        'const calc = require("./calc");\n'
        'test("adds", () => assert.strictEqual(calc.add(2, 3), 5));\n'
        'test("doubles", () => assert.strictEqual(calc.double(2), 4));\n',
    },
    command="node --test",
    fix={"src/calc.js": CALC_JS.replace("a - b", "a + b")},
)
NPM = NODE.run_by("npm test")  # npm takes longer to start than the tests do to run
JEST = Project(
    files={
        ".gitignore": "node_modules/\n",
        "package.json": '{"name": "calc", "version": "1.0.0", "scripts": {"test": "jest --ci"}, "jest": {}}\n',
        "src/calc.js": CALC_JS,
        "src/calc.test.js": 'const calc = require("./calc");\n'
        'test("adds", () => expect(calc.add(2, 3)).toMatchSnapshot());\n'
        'test("doubles", () => expect(calc.double(2)).toBe(4));\n',
        "src/__snapshots__/calc.test.js.snap": "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
        "exports[`adds 1`] = `5`;\n",
    },
    command="npm test",
    fix=NODE.fix,
)
CALC_ESM = "export const add = (a, b) => a - b;\n"
VITEST = Project(
    files={
        ".gitignore": "node_modules/\n",
        "package.json": '{"name": "calc", "type": "module", "scripts": {"test": "vitest run"}}\n',
        "src/calc.js": CALC_ESM,
        "test/calc.test.js": 'import { expect, test } from "vitest";\nimport { add } from "../src/calc.js";\n'
        'test("adds", () => expect(add(2, 3)).toBe(5));\ntest("zero", () => expect(add(2, 0)).toBe(2));\n',
    },
    command="npm test",
    fix={"src/calc.js": CALC_ESM.replace("a - b", "a + b")},
)

CALC_GO = "package calc\n\nfunc Add(a, b int) int { return a - b }\n"
GO = Project(
    files={
        "go.mod": "module calc.example/calc\n\ngo 1.21\n",
        "calc.go": CALC_GO,
        "testdata/sum.txt": "5",
        "calc_test.go": 'package calc\n\nimport (\n\t"fmt"\n\t"os"\n\t"testing"\n)\n\n'
        'func TestAdd(t *testing.T) {\n\twant, _ := os.ReadFile("testdata/sum.txt")\n'
        '\tif fmt.Sprint(Add(2, 3)) != string(want) {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n\n'
        'func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n',
    },
    command="go test ./...",
    fix={"calc.go": CALC_GO.replace("a - b", "a + b")},
)

LIB_RS = (
    "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\npub fn double(a: i32) -> i32 {\n    a + a + 1\n}\n\n"
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() {\n        assert_eq!(super::double(2), 4);\n    }\n}\n"
)
FIXED_RS = LIB_RS.replace("a - b", "a + b").replace("a + a + 1", "a + a")
RUST = Project(
    files={
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": LIB_RS,
        "tests/add.rs": "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n",
    },
    command="cargo test --offline",
    fix={"src/lib.rs": FIXED_RS},
)


@dataclass
class Judged:
    status: int
    text: str
    trial: dict | None

    def check(self, name):
        return next(check for check in self.trial["checks"] if check["id"] == name)

    @property
    def failed(self):
        return {check["id"] for check in self.trial["checks"] if check["status"] == "fail"}

    @property
    def reasons(self):
        return {failure["reason"] for failure in (self.trial["tests"] or {}).get("failures", ())}

    @property
    def purposes(self):
        return [command["purpose"] for command in self.trial["commands"]]


@pytest.fixture(scope="session")
def built_projects(tmp_path_factory):
    """Each project is built once, with one cache, so that its start commit is run once."""
    return tmp_path_factory.mktemp("projects"), {}


@pytest.fixture
def judged(built_projects, cli, monkeypatch, tmp_path):
    root, built = built_projects
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(root / "cache"))
    monkeypatch.setenv("HOME", str(root / "home"))

    def judge(project, edits, *options, task=True, links=None, rounds=1):
        monkeypatch.setattr("agentcompat.judge.blame.FEW_ROUNDS", rounds)  # most of these suites are steady
        if repr(project) not in built:
            built[repr(project)] = _build(project, root / str(len(built)))
        folder = built[repr(project)]
        git(folder / "repo", "reset", "-q", "--hard")
        git(folder / "repo", "clean", "-qfdx", "-e", "node_modules")
        write(folder / "repo", edits)
        for name, target in (links or {}).items():
            shutil.rmtree(folder / "repo" / name)
            (folder / "repo" / name).symlink_to(target)
        output = tmp_path / "result.json"
        output.unlink(missing_ok=True)
        chosen = ["--task", "task.yaml"] if task else []
        done = cli("check", *chosen, "--json-output", output, *options, cwd=folder)
        return Judged(
            done.status, done.text, json.loads(output.read_text())["trials"][0] if output.exists() else None
        )

    return judge


def _build(project, folder):
    make_repo(folder / "repo", project.files)
    if "node_modules" in project.files.get(".gitignore", ""):
        add_js_runners(folder / "repo")
    verification = {"test_command": project.command} | project.contract.get("verification", {})
    if project.plugins is not None:
        plugins = QUICK_PYTEST | {"PYTEST_PLUGINS": project.plugins}
        verification["env"] = plugins | verification.get("env", {})
    contract = (
        {"version": 1, "repo": "repo", "tasks": ["task.yaml"]}
        | project.contract
        | {"verification": verification}
    )
    if "go.mod" in project.files:
        contract["setup"] = warm_go_cache()
    task = {"name": "fix-add", "prompt": "Make the sums right."} | project.task
    if project.hidden:
        files = {path: f"hidden/{path}" for path in project.hidden}
        task["acceptance"] = {"files": files} | task.get("acceptance", {})
        write(folder / "hidden", project.hidden)
    write(folder, {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": yaml.safe_dump(task)})
    return folder
