"""Which paths the start commit protects, given what its runner collected."""

import json

import pytest

from agentcompat.common.files import File
from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from agentcompat.judge.protection import Protection
from tests.support.repos import make_repo

PRODUCT = {
    "README.md": "",
    "shop/__init__.py": "from shop.test.client import get\nfrom shop import ab_test\n",
    "shop/ab_test.py": "",
    "shop/api_spec.py": "",
    "shop/fixtures/users.json": "",
    "shop/load.py": "open('fixtures/users.json')\n",
    "shop/test/client.py": "def get():\n    return 1\n",
    "verification/codes.py": "",
    "single.py": "import unittest\n",
    "web/src/cart.js": "",
    "packages/test/src/index.js": "",
}
PROTECTED = {
    "pytest.ini": "",
    "checks.py": "def same(a, b):\n    assert a == b\n",
    "golden/total.txt": "",
    "tests/data/sum.txt": "",
    "tests/test_sum.py": "import checks, single\n\nopen('golden/total.txt')\n",
    "shop/conftest.py": "",
    "shop/test/test_client.py": "",
    "shop/orders/tests/factories.py": "",
    "shop/orders/tests/test_order.py": "",
    "verification/tests.py": "",
    "web/src/cart.test.js": "import './test-utils';\n",
    "web/src/test-utils.js": "",
    "web/src/__snapshots__/cart.test.js.snap": "",
    "packages/test/src/__tests__/index.js": "",
}
WITH_TESTS = (
    *(
        "tests/test_sum.py",
        "shop/test/test_client.py",
        "shop/orders/tests/test_order.py",
        "verification/tests.py",
    ),
    *("single.py", "web/src/cart.test.js", "packages/test/src/__tests__/index.js"),
)
COLLECTED = dict.fromkeys(WITH_TESTS, True) | {"shop/ab_test.py": False}


@pytest.fixture
def start(tmp_path):
    make_repo(tmp_path / "repo", PRODUCT | PROTECTED)
    return capture(str(tmp_path / "repo"), None)


def protection(start, **settings):
    task = Task(name="t", repo=".", verification=Verification(test_command=("run-tests",), **settings))
    return Protection(task, start.tree, COLLECTED)


def test_tests_their_support_and_their_settings_are_protected_and_no_product_is(start):
    assert set(protection(start).paths()) == PROTECTED.keys()


def test_a_contract_adds_and_takes_away(start):
    paths = set(protection(start, protected=("README.md",), unprotected=("tests/data/**",)).paths())
    assert paths ^ PROTECTED.keys() == {"README.md", "tests/data/sum.txt"}


def test_a_new_file_is_a_test_if_the_runner_takes_it_and_the_product_does_not(start):
    new = {
        "shop/test_new.py": b"",
        "shop/speed_test.py": b"",
        "shop/used_test.py": b"",
        "tests/more.txt": b"",
    }
    edits = new | {"shop/load.py": b"from shop import used_test\n"}
    change = Change(start, {path: File(content) for path, content in edits.items()})
    collected = {"shop/test_new.py": True, "shop/used_test.py": False}
    assert protection(start).put_back(change, collected).everything == {
        "shop/test_new.py": None,
        "tests/more.txt": None,
    }


@pytest.mark.parametrize(
    ("test_script", "is_called"),
    [
        ("npm run check:types", True),
        ("run-s check:*", True),
        ("npm-run-all --parallel '*:types' unit", True),
        ("pnpm exec run-p check:**", True),
        ("run-s 'check:* -- --quiet'", True),
        ("concurrently npm:check:types", True),
        ('concurrently "pnpm:check:*(!fix)"', True),
        ('pnpm run "/^check:.*/"', True),
        ("pnpm run '/^(unit|check):[a-z]+$/'", True),
        ("(run-s check:*)>log", True),
        ("run-s check:{style,types}", True),
        ('concurrently "npm run check:*"', True),
        ('bun run --parallel "check:*"', True),
        ("run-s unit:*", False),
        ("run-s unit && eslint *", False),
        ("pnpm run /^unit/", False),
    ],
)
def test_a_package_script_is_put_back_however_the_test_script_names_it(tmp_path, test_script, is_called):
    def manifest(check):
        return json.dumps({"scripts": {"test": test_script, "check:types": check}}).encode()

    start = capture(str(make_repo(tmp_path, {"package.json": manifest("sh verify.sh"), "verify.sh": ""})))
    task = Task(name="t", repo=".", verification=Verification(test_command=("npm test",)))
    change = Change(start, {"package.json": File(manifest("true")), "verify.sh": File(b"exit 0")})
    put_back = Protection(task, start.tree, {}).put_back(change).everything
    assert put_back.keys() == ({"package.json", "verify.sh"} if is_called else set())


def package(**keys):
    return json.dumps(keys)


CODE = "exports.add = (a, b) => a + b;\n"
SMOKED = package(scripts={"test": "npm run smoke && node --test", "smoke": "node scripts/smoke.js"})
MEMBERS = {
    f"packages/{name}/{path}": text
    for name in ("core", "web")
    for path, text in {"package.json": SMOKED, "scripts/smoke.js": "", "index.js": CODE}.items()
}
SMOKE_SCRIPTS = {"packages/core/scripts/smoke.js", "packages/web/scripts/smoke.js"}
# The command, the files, and those of them that are protected, apart from tests named as such.
LAYOUTS = {
    "expected data that a test finds by its suffix": (
        "pytest",
        {
            "examples/a.expected": "",
            "test_a.py": "path.with_suffix('.expected')",
            "calc.py": "result.expected",
        },
        {"examples/a.expected"},
    ),
    "data with a suffix that the product reads too": (
        "pytest",
        {"examples/a.expected": "", "test_a.py": "'.expected'", "calc.py": "glob('*.expected')"},
        set(),
    ),
    "fixtures that the product names only in comments": (
        "node --test",
        {
            "src/fixtures/sums.json": "",
            "src/calc.js": "// load the fixtures lazily\nadd(); // as in the fixtures\n",
            "src/calc.test.js": "require('./fixtures/sums.json');",
        },
        {"src/fixtures/sums.json"},
    ),
    "a setup file with a product file's name": (
        "npm test",
        {
            "package.json": package(
                jest={"setupFilesAfterEnv": ["<rootDir>/boot/index.js"]}, main="src/index.js"
            ),
            "boot/index.js": "",
            "src/index.js": CODE,
        },
        {"boot/index.js"},
    ),
    "setup files however they are written, and a package's": (
        "jest",
        {
            "jest.config.js": "module.exports = {\n  rootDir: 'app',\n  setupFiles: [\n    'dotenv/config',\n"
            "    './boot',\n    '<rootDir>/clock',\n  ],\n  globalSetup: path.resolve(__dirname, 'db/up.js'),\n};\n",
            **dict.fromkeys(
                ["app/boot/index.js", "app/clock.ts", "db/up.js", "app/config.js", "lib/up.js"], ""
            ),
        },
        {"jest.config.js", "app/boot/index.js", "app/clock.ts", "db/up.js"},
    ),
    "setup files that a package inherits, or takes from another": (
        "jest",
        {
            "jest.config.js": "exports.setupFiles = ['<rootDir>/boot.js', '@shop/kit/clock'];",
            "web/package.json": "{}",
            **dict.fromkeys(["web/boot.js", "web/src/boot.js", "kit/clock.js", "web/clock.js"], ""),
        },
        {"jest.config.js", "web/boot.js", "kit/clock.js"},
    ),
    "a module named like a check, which the tests import": (
        "make test",
        {
            "Makefile": "test:\n\tpytest\n\tpython verify.py\ndata:\n\tpython -m app.validate data.csv\n",
            "app/validate.py": "def ok(n):\n    return n > 0\n",
            "verify.py": "",
            "test_a.py": "from app.validate import ok\n",
        },
        {"Makefile", "verify.py"},
    ),
    "a program in a folder whose name ends in ci": (
        "python fibonacci/main.py",
        {"fibonacci/main.py": ""},
        set(),
    ),
    **{
        f"workspace members under {line}": (
            "npm test",
            MEMBERS | {"package.json": package(scripts={"test": line})},
            SMOKE_SCRIPTS,
        )
        for line in (
            "npm test --workspaces",
            "pnpm -r test",
            "yarn workspaces foreach run test",
            "turbo run test",
        )
    },
    "workspace members that are not run": (
        "npm test",
        MEMBERS | {"package.json": package(scripts={"test": "node -r ./x --test"})},
        set(),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_what_only_tests_use_is_protected_and_its_namesakes_are_not(tmp_path, name):
    command, files, protected = LAYOUTS[name]
    task = Task(name="t", repo=".", verification=Verification(test_command=(command,)))
    found = Protection(task, capture(str(make_repo(tmp_path, files))).tree, {}).paths()
    assert set(found) - {"test_a.py", "src/calc.test.js"} == protected


def test_a_script_that_a_workspace_members_tests_call_is_put_back(tmp_path):
    start = capture(str(make_repo(tmp_path, MEMBERS)))
    task = Task(name="t", repo=".", verification=Verification(test_command=("pnpm --recursive test",)))
    edited = {"packages/web/package.json": File(SMOKED.replace("smoke.js", "smoke.js || true").encode())}
    assert Protection(task, start.tree, {}).put_back(Change(start, edited)).everything.keys() == edited.keys()
