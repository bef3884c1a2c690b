import json

import pytest
import yaml

from agentcompat.authoring.audit import task as audit_task
from agentcompat.common.files import File
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support.mining import PYTEST, UNITTEST, check, fails_on_run, function
from tests.support.repos import write

TAX = {"tax.py": function("tax")}


def change(shop, files):
    return Change(capture(str(shop.repo)), {path: File(text.encode()) for path, text in files.items()})


def add_task(shop, name, solution=TAX, hidden=None, **keys):
    task = {
        "name": name,
        "prompt": "Add tax.",
        "acceptance": {"files": {"tests/test_tax.py": "hidden.py"}, "command": f"{UNITTEST} -p test_tax.py"},
        "solution": solution and "solution.patch",
        **keys,
    }
    patch = change(shop, solution).patch() if isinstance(solution, dict) else solution or ""
    write(
        shop.out / name,
        {"task.yaml": yaml.safe_dump(task), "hidden.py": hidden or check("tax"), "solution.patch": patch},
    )


@pytest.mark.slow
def test_weak_tests_are_reported_and_do_not_fail_the_audit(shop):
    add_task(shop, "tax", TAX | {"fee.py": function("fee"), "README.md": "Tax\n"})
    outputs = [
        part for name in ("json", "junit", "sarif", "markdown", "html") for part in (f"--{name}-output", name)
    ]
    done = shop.call("audit", "--repeats", 2, *outputs)
    assert done.status == 0
    assert "of 6 mutations of the solution, the task still passes with 3: fee.py:2 `+` changed" in done.out
    result = json.loads((shop.folder / "json").read_text())
    assert (result["verdict"], result["headline"]) == ("PASS", "1 task: 1 sound but weakly tested.")
    assert all("weak" in (shop.folder / name).read_text() for name in outputs[1::2])
    assert "no runs are stored" in shop.call("report").err


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"hidden": check("price")}, "pass on the untouched start commit"),
        (
            {"hidden": check("price"), "solution": None, "rules": {"required_paths": "tax.py"}},
            "pass on the untouched",
        ),
        ({"solution": {"tax.py": function("tax", 2)}}, "The solution fails acceptance"),
        ({"rules": {"forbidden_paths": "tax.py"}}, "The solution fails forbidden_paths"),
        ({"solution": "--- a/price.py\n+++ b/price.py\n@@ -1 +1 @@\n-other\n+text\n"}, "does not apply"),
        ({"acceptance": None, "verification": {"test_command": f"{PYTEST} -k nothing"}}, "runs no tests"),
    ],
)
def test_a_bad_task_exits_1(shop, task, said):
    add_task(shop, "tax", **task)
    done = shop.call("audit")
    assert done.status == 1
    assert said in done.out


def test_repeats_must_agree(shop, tmp_path):
    add_task(shop, "tax", hidden=check("tax") + fails_on_run(5, tmp_path / "runs"))
    done = shop.call("audit", "--sandbox", "none")
    assert done.status == 1
    assert "flaky. In run 3, the solution failed" in done.out


def test_a_task_that_cannot_be_tested_exits_2_and_spares_the_others(shop):
    add_task(shop, "no-setup", setup="exit 3")
    add_task(shop, "no-runner", verification={"test_command": "missing/pytest"})
    add_task(shop, "no-solution", solution=None)
    done = shop.call("audit", "--repeats", 2)
    assert done.status == 2
    assert "3 tasks: 1 sound, 2 could not be tested" in done.out
    assert "nothing shows that it can be passed" in done.out


def test_there_must_be_a_task_with_tests(shop):
    shop.configure(tasks=[])
    assert shop.call("audit").status == 2
    shop.configure([])
    add_task(shop, "tax", acceptance=None)
    assert shop.call("audit").status == 1


@pytest.mark.slow
def test_a_missed_boundary_survives_though_an_old_test_fails_and_a_mutant_hangs(shop, monkeypatch):
    monkeypatch.setattr(
        audit_task, "timeout_for_broken_code", lambda task, usual: 1 + 5 * max(each.seconds for each in usual)
    )
    shop.commit("Break", {"tests/test_old.py": check("old", "price")})
    solution = "def tax(amount):\n    while amount < 1:\n        amount += True\n    return amount\n"
    add_task(shop, "tax", {"tax.py": solution}, check("tax").replace("== 1", ">= 1"))
    done = shop.call("audit", "--repeats", 2)
    survivors = "tax.py:2 `<` changed to `<=`; tax.py:2 `1` changed to `2`."
    assert f"of 6 mutations of the solution, the task still passes with 2: {survivors}" in " ".join(
        done.out.split()
    )
