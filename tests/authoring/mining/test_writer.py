"""`mine --writer`, with a command in the agent's place."""

import pytest

from tests.support.mining import feature, function

FAIR = "Receipts should show what is owed to the state. Please offer `tax(amount)` and `fee(amount)`."
REPORT = """echo '{"cost_usd": 0.4, "model": "scribe"}' > "$AGENTCOMPAT_REPORT\""""


def hire(shop, text, first="true"):
    script = f"{first} && cat > agentcompat-issue.md <<'END'\n{text}\nEND\n{REPORT}"
    agents = {"scribe": {"command": ["sh", "-c", script], "model": "scribe"}}
    shop.configure(agents=agents, candidates=["scribe"], prices={"scribe": {"input": 1, "output": 1}})


@pytest.mark.slow
def test_a_fair_text_is_kept_until_the_money_is_spent(shop):
    shop.commit("Add the fee", feature("fee"))
    shop.commit("wip", feature("tax"))
    # It is shown the change and its tests, in a checkout that has neither.
    hire(shop, FAIR, "grep -c 'return amount + 1\\|assert tax(0)' | grep -qx 2 && test ! -e tax.py")
    done = shop.mine("--writer", "scribe", "--max-cost", 0.3, "--jobs", 1)
    written, mined = shop.tasks()["wip"], shop.tasks()["add-the-fee"]
    assert (written["prompt"], written["metadata"]["prompt_by"]) == (f"{FAIR}\n", "scribe (scribe)")
    assert mined["prompt"].startswith("Add the fee") and "prompt_by" not in mined["metadata"]
    assert "$0.40 was spent, and --max-cost is $0.30" in done.err
    assert "Kept 1 of the writer's 1 prompt, for $0.40." in done.out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Receipts should show what customers owe to the state.", "uses `def tax(amount)`"),
        (f"{FAIR}\n\n    rate = lookup_rate(amount)", "holds the solution's line"),
        (f"{FAIR}\n\n    assert tax(0) == 1", "copies every hidden case"),
        ("", "says too little"),
    ],
)
def test_any_other_text_is_not_kept(shop, text, said):
    code = function("tax") + "def later(amount):\n    rate = lookup_rate(amount)\n"
    shop.commit("Add sales tax", feature("tax") | {"tax.py": code})
    hire(shop, text)
    assert said in shop.mine("--writer", "scribe").err
    task = shop.tasks()["add-sales-tax"]
    assert task["prompt"].startswith("Add sales tax") and "prompt_by" not in task["metadata"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--writer", "nobody"], "declares no agent 'nobody' (it has absent)"),
        (["--writer", "absent"], "no-such-program"),
        (["--writer", "absent", "--max-cost", 1], "--max-cost cannot price"),
        (["--max-cost", 1], "give --writer"),
    ],
)
def test_a_writer_that_cannot_work_is_refused_before_mining(shop, options, said):
    shop.configure(agents={"absent": {"command": ["no-such-program"]}}, candidates=["absent"])
    done = shop.call("mine", "--out", "tasks", *options)
    assert (done.status, shop.out.exists()) == (2, False)
    assert said in done.err
