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
