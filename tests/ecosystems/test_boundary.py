"""What is known of a test runner lives under ecosystems/, so that adding one touches nothing else."""

import re

from tests.support.components import CHECKOUT

PACKAGE = CHECKOUT / "src/agentcompat"
RUNNER = re.compile(
    r"(?i)(?<![a-z])(pytest|conftest|unittest|doctest|tox|nox|jest|vitest|mocha|ava|jasmine|rspec|minitest|phpunit|ctest"
    r"|surefire|gotestsum|nextest|(go|cargo|bun|deno) test|node --test)(?![a-z])"
)
EXEMPT = ("ecosystems/", "demo/")
# Git's plumbing lies below the ecosystems, and cannot ask them which folders tools leave behind.
KNOWN = [("git/ignoring.py", '".pytest_cache/",')]


def test_no_runner_is_named_outside_the_ecosystems():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*") if path.is_file()}
    found = [
        (name, line.strip())
        for name, path in sorted(files.items())
        if not name.startswith(EXEMPT) and path.suffix != ".pyc"
        for line in path.read_text(errors="replace").splitlines()
        if RUNNER.search(line)
    ]
    assert found == KNOWN
