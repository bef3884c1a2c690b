"""A suite that needs a real PostgreSQL, and skips its database tests without one."""

import os
from dataclasses import replace

import pytest

from tests.support.components import component
from tests.support.projects import Project

pytestmark = pytest.mark.heavy

TESTS = """import os
import subprocess
import unittest


def psql(*arguments):
    argv = ["psql", os.environ["DATABASE_URL"], "-qAt", "-v", "ON_ERROR_STOP=1", *arguments]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


class Text(unittest.TestCase):
    def test_reads_orders(self):
        with open("total.sql") as query:
            self.assertIn("orders", query.read())


@unittest.skipUnless(os.environ.get("DATABASE_URL"), "needs a database")
class Database(unittest.TestCase):
    def test_is_empty_at_first(self):
        psql("-c", "create table first_use ()")

    def test_total(self):
        psql("-c", "create table orders (cents int); insert into orders values (2), (3)")
        self.assertEqual(psql("-f", "total.sql"), "5\\n")
"""
WITHOUT = Project(
    files={"total.sql": "select max(cents) from orders;\n", "test_total.py": TESTS},
    command="python -m unittest",
    fix={"total.sql": "select sum(cents) from orders;\n"},
)
SERVICE = {
    "command": "initdb -D /tmp/db -U tester --no-sync && postgres -D /tmp/db -k /tmp -F",
    "ready": "pg_isready -h 127.0.0.1",
    "timeout": 200,
}
ENV = {"DATABASE_URL": "postgresql://tester@127.0.0.1/postgres"}
WITH = replace(WITHOUT, contract={"services": [SERVICE], "verification": {"env": ENV}})
BROKEN = {"total.sql": "selekt sum(cents) from orders;\n"}


@pytest.fixture(autouse=True)
def _postgres(_private_machine, monkeypatch):
    monkeypatch.setenv("PATH", f"{component('postgres/bin')}{os.pathsep}{os.environ['PATH']}")


def test_right_sql_passes_and_broken_sql_fails(judged):
    right = judged(WITH, WITH.fix)
    assert right.status == 0, right.text
    assert right.trial["tests"]["fixed"] == ["test_total.Database.test_total"]
    assert (right.trial["tests"]["passed"], right.trial["tests"]["skipped_at_start"]) == (3, 0)
    broken = judged(WITH, BROKEN)
    assert (broken.status, broken.failed) == (1, {"tests"})


def test_without_the_service_a_suite_that_mostly_skips_is_refused(judged):
    result = judged(WITHOUT, BROKEN)
    assert (result.status, result.trial) == (2, None)
    assert "2 of 3 tests are skipped" in result.text
    assert "needs a database" in result.text
    assert "`services`" in result.text


def test_without_the_service_a_few_skips_are_counted(judged):
    result = judged(
        WITHOUT.with_files(WITHOUT.edit("test_total.py", "def test_is_empty", "def is_empty")), BROKEN
    )
    assert (result.status, result.trial["tests"]["skipped_at_start"]) == (0, 1)
    assert "1 skipped" in result.text
