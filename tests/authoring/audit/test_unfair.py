"""`audit` holds handwritten prompts to the same check as mined ones."""

import json

import pytest

from tests.authoring.audit.test_audit import add_task
from tests.support.mining import function


@pytest.mark.slow
def test_unfair_and_leaking_prompts_are_named_with_the_evidence(shop):
    solution = {"price.py": function("price") + "def tax(amount):\n    return max(amount, 0) + 1\n"}
    hidden = (
        "import unittest, price\nclass T(unittest.TestCase):\n  def test(self): assert price.tax(0) == 1\n"
    )
    add_task(shop, "vague", solution, hidden, prompt="Charge what the state wants.")
    add_task(shop, "telling", solution, hidden, prompt="Add `tax`, as `max(amount, 0) + 1`.")
    done = shop.call("audit", "--repeats", 2, "--no-weak-tests", "--json-output", "out.json")
    said = " ".join(done.out.split())
    assert done.status == 0
    assert (
        "unfair vague" in said
        and "tests/test_tax.py:3 uses `def tax(amount)`, which is new in price.py" in said
    )
    assert "leaks telling" in said and "It quotes `max(amount, 0) + 1`, which the solution adds" in said
    headline = json.loads((shop.folder / "out.json").read_text())["headline"]
    assert headline == "2 tasks: 1 giving the fix away, 1 unfair."
