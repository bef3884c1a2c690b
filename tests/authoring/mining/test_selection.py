"""Which commits are tried and what is written. Each is taken as proven, so no test runs."""

import pytest

from agentcompat.authoring.mining import miner
from agentcompat.authoring.mining.proof import Proof
from agentcompat.authoring.mining.reasons import Dropped, Reason
from agentcompat.config.load import load_contract
from tests.support.github import github  # noqa: F401
from tests.support.mining import check, feature, function


@pytest.fixture(autouse=True)
def tried(monkeypatch):
    """The solutions that were tried. One that holds the word "unfinished" fails."""
    solutions = []

    def prove(task, solution, start, sandbox):
        solutions.append(sorted(solution))
        if any(file and b"unfinished" in file.content for file in solution.values()):
            return Dropped(Reason.FAILS_AFTER)
        return Proof(task.acceptance_commands, (), (), {})

    monkeypatch.setattr(miner, "prove", prove)
    return solutions


def branch(shop, name, *commits):
    shop.git("checkout", "-q", "-b", name, "main")
    made = [shop.commit(*each) for each in commits]
    shop.git("checkout", "-q", "main")
    return made


def merge(shop, name, message):
    shop.git("merge", "-q", "--no-ff", "-m", message, name)
    return shop.git("rev-parse", "HEAD")


def test_each_change_is_given_once_however_it_landed(shop):
    plain = shop.commit("Add sales tax", feature("tax"))
    (single,) = branch(shop, "one", ("Add a fee", feature("fee")))
    merge(shop, "one", "Support delivery charges (#2)")
    branch(
        shop, "two", ("Add tips", {"tip.py": function("tip")}), ("Cover", {"tests/test_tip.py": check("tip")})
    )
    apart = merge(shop, "two", "Any subject at all")
    unfinished = {"duty.py": "unfinished\n", "tests/test_duty.py": check("duty")}
    branch(shop, "three", ("Begin import duty", unfinished), ("Finish", {"duty.py": function("duty")}))
    finished = merge(shop, "three", "Merge branch 'three'")
    (picked,) = branch(shop, "stable", ("Add refunds", feature("refund")))
    shop.commit("Unrelated", {"README.md": "Shop\n"})
    shop.git("cherry-pick", picked)
    copy = shop.git("rev-parse", "HEAD")
    merge(shop, "stable", "Merge branch 'stable'")
    (unmerged,) = branch(shop, "open", ("Add coupons", feature("coupon")))

    shop.mine()

    assert set(shop.sources()) - {picked, copy} == {plain, single, apart, finished}
    assert len(shop.sources()) == 5
    tasks = shop.tasks()
    assert tasks["add-a-fee"]["prompt"].startswith("Add a fee\n\nSupport delivery charges\n")
    assert tasks["begin-import-duty"]["metadata"]["mined_from"] == finished
    shop.mine("--branch", "main", "--branch", "open")
    assert len(shop.sources()) == 6
    assert unmerged in shop.sources()


def test_a_squash_and_its_branch_are_one_change(shop):
    branch(shop, "work", ("Add sales tax", feature("tax")))
    shop.git("merge", "-q", "--squash", "work")
    shop.commit("Tax every sale (#3)", {})
    shop.mine("--branch", "main", "--branch", "work")
    assert len(shop.tasks()) == 1


def test_a_backport_with_a_follow_up_is_not_mined_beside_the_original(shop):
    branch(
        shop,
        "stable",
        ("Backport the tax", feature("tax")),
        ("Follow up", {"tax.py": function("tax") + "#\n"}),
    )
    shop.git("checkout", "-q", "-b", "release", "main")
    merge(shop, "stable", "Land the backport")
    shop.git("checkout", "-q", "main")
    original = shop.commit("Add sales tax", feature("tax"))
    shop.mine("--branch", "release", "--branch", "main")
    assert shop.sources() == [original]


def test_merging_main_into_a_branch_repeats_nothing(shop):
    branch(shop, "work", ("Write up", {"README.md": "Shop\n"}))
    on_main = shop.commit("Add sales tax", feature("tax"))
    shop.git("checkout", "-q", "work")
    merge(shop, "main", "Catch up")
    shop.git("checkout", "-q", "main")
    merge(shop, "work", "Land the write-up")
    shop.mine()
    assert shop.sources() == [on_main]


def test_a_change_that_landed_twice_starts_before_the_first(shop):
    first = shop.commit("Add sales tax", feature("tax"))
    shop.git("revert", "--no-edit", first)
    shop.commit("Try taxing once more", feature("tax"))
    assert "2  reverts or reapplies" in shop.mine().out
    assert shop.sources() == [first]


def test_dates_paths_and_the_maximum(shop, tried):
    tax, fee, tip, duty = (
        shop.commit(f"Add the {name}", feature(name)) for name in ("tax", "fee", "tip", "duty")
    )
    shop.mine("--max", 1, "--jobs", 4)
    assert (shop.sources(), tried) == ([duty], [["duty.py"]])
    assert "1 task in tasks" in shop.mine("--max", 1).out
    shop.mine("--since", "2 March 2026", "--until", "2026-03-02")
    assert shop.sources() == sorted([duty, fee])
    shop.mine("--path", "ta*.py")
    assert shop.sources() == sorted([duty, fee, tax])
    assert "4 tasks in tasks, from 5 commits (3 mined before)" in shop.mine().out
    assert tip in shop.sources()
    assert len(tried) == 4


def test_edited_tasks_and_other_folders_are_left_alone(shop):
    shop.commit("Add sales tax", feature("tax"))
    (shop.out / "add-sales-tax").mkdir(parents=True)
    shop.mine()
    assert list(shop.tasks()) == ["add-sales-tax-2"]
    edited = (shop.out / "add-sales-tax-2").rename(shop.out / "mine") / "task.yaml"
    edited.write_text("name: mine\nprompt: In my words\n")
    shop.mine()
    assert shop.tasks() == {"mine": {"name": "mine", "prompt": "In my words"}}


def test_a_task_whose_prompt_says_too_little_is_set_aside(shop):
    shop.commit(
        "wip: fix tests", {"price.py": function("price", 2), "tests/test_price.py": check("price", value=2)}
    )
    done = shop.mine()
    assert not shop.tasks()
    assert "tasks/wip-fix-tests/draft.yaml: its message says only 'wip: fix tests'" in done.out
    (shop.out / "wip-fix-tests/draft.yaml").rename(shop.out / "wip-fix-tests/task.yaml")
    assert "1 task in tasks" in shop.mine().out


def test_files_are_sorted_into_hidden_tests_and_solution(shop):
    shop.configure(rules={"forbidden_paths": [".github/**"]})
    files = {
        "tax.py": function("tax").replace("\n", "\r\n"),
        "docs/tax.md": "Tax\n",
        "AGENTS.md": "Mind the tax\n",
        ".github/ci.yml": "on: push\n",
        "tests/test_tax.py": check("tax"),
        "tests/conftest.py": "\n",
        "tests/data/café [1].bin": b"\0\xff",
        "tests/data/make.sh": "#!/bin/sh\n",
    }
    shop.commit("Add sales tax \x1b[2J: 'yes'", files)
    assert "\x1b" not in shop.mine().text
    (task,) = load_contract(shop.folder / "agent-contract.yaml").tasks
    assert sorted(task.hidden_tests) == sorted(path for path in files if path.startswith("tests/"))
    assert task.hidden_tests["tests/data/café [1].bin"].content == b"\0\xff"
    assert task.hidden_tests["tests/data/make.sh"].mode == 0o100755
    assert [line for line in task.solution.split(b"\n") if line.startswith(b"+++")] == [
        b"+++ b/docs/tax.md",
        b"+++ b/tax.py",
    ]
    assert not list(shop.out.rglob("*.py"))  # or the project's own runner would collect them


def test_rules_and_size_drop_a_commit_before_it_is_run(shop, tried):
    shop.configure(rules={"changed_files": {"max": 1}})
    shop.commit("Add tax and fee", feature("tax") | feature("fee"))
    shop.commit("Add a table", feature("rate") | {"rate.py": "".join(f"r{n} = {n}\n" for n in range(3000))})
    shop.commit("Add odd data", feature("tip") | {"tests/back\\slash": "\n"})
    done = shop.mine()
    assert "a task file cannot name" in done.err
    assert "1  breaks a rule" in done.out
    assert "1  is too large" in done.out
    assert not tried


def test_a_task_names_a_repository_that_is_not_the_contracts(shop):
    shop.commit("Add sales tax", feature("tax"))
    shop.git("clone", "-q", ".", "../other")
    shop.configure(tasks=[])
    assert "add tasks/*/task.yaml to `tasks`" in shop.mine("--repo", "other").out
    shop.configure()
    assert load_contract(shop.folder / "agent-contract.yaml").tasks[0].repo == str(shop.folder / "other")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--since", "01/02/2026"], "2026-01-02 or 2026-02-01"),
        (["--since", "2026-03", "--until", "2026-02"], "is before"),
        (["--path", "/src"], "--path"),
        (["--branch", "nowhere"], "no commit, branch or tag"),
    ],
)
def test_bad_options_are_refused(shop, options, said):
    done = shop.call("mine", "--out", "tasks", *options)
    assert (done.status, shop.out.exists()) == (2, False)
    assert said in done.err


def test_linked_issues_and_pull_requests_add_to_the_prompt(shop, github):  # noqa: F811
    def issue(number, title, body):
        reply = {"number": number, "title": title, "body": body, "state": "closed"}
        github.answer("GET", f"/repos/team/shop/issues/{number}", 200, reply)

    issue(
        8,
        "Show VAT on sales",
        "Closes #5\r\n\r\n```diff\r\n+secret\r\n```\r\n<!-- template -->\r\n- [x] Tests",
    )
    issue(5, "Receipts lack tax", f"The total is too low. See {github.url}/team/shop/pull/8")
    shop.commit("Add tax (#8)\n\nFixes #404", feature("tax"))
    shop.git("remote", "add", "origin", "https://elsewhere.example/team/shop.git")
    assert "No remote of this repository" in shop.mine("--out", "unlinked").err
    assert not github.requests

    shop.git("remote", "add", "upstream", f"{github.url}/team/shop.git")
    shop.mine()
    prompt = shop.tasks()["add-tax"]["prompt"]
    assert prompt.startswith(
        "Add tax\n\nReceipts lack tax\n\nThe total is too low.\n\nShow VAT on sales\n\nThe change"
    )


def test_a_forge_that_refuses_is_asked_once(shop, github):  # noqa: F811
    github.answer("GET", "/repos/.*", 401, {"message": "Bad credentials"})
    shop.git("remote", "add", "origin", "git@127.0.0.1:team/shop.git")
    for number, name in enumerate(("tax", "fee"), 1):
        shop.commit(f"Add the {name} (#{number})", feature(name))
    assert "commit messages alone" in shop.mine().err
    assert (len(shop.tasks()), len(github.requests)) == (2, 1)
