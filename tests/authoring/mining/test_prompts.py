"""Prompts, from what people wrote and from the hidden tests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.authoring.fairness.passages import joined, passages
from agentcompat.authoring.mining.changelog import new_entries
from agentcompat.authoring.mining.prompt import write_prompt
from agentcompat.authoring.mining.statement import Editor, Sources
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support.fairness import SHA, fairness_of, files
from tests.support.repos import make_repo

CODE = "def total(rows):\n    amount = _add_up(rows)\n%s    return amount\ndef _add_up(rows): ...\n"
SOLVED = CODE % "    amount = round(amount, places)\n"


def rounding(folder, hidden, before=None):
    return fairness_of(folder, {"a.py": CODE % "", **(before or {})}, {"a.py": SOLVED}, hidden)


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    hidden = {"test_a.py": "rows.test()\ndef test_it():\n    assert total([1.005]) == 1\n"}
    before = {
        "test_a.py": "rows.test()\n",
        "a.py": "RATES = {1: rows.total, 2: rows.test}\n" + CODE % "    return float(amount) * 1.0\n",
    }
    return Editor(rounding(tmp_path_factory.mktemp("editor"), hidden, before).leaks, SHA)


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Round totals (#12)\n\nCloses #3 and #4.\nCo-authored-by: x <x@shop.example>", "Round totals"),
        ("Merge pull request #9 from team/round\n\nRound totals", "Round totals"),
        ("Fix the regression in 0f71fe7 of rounding", "Fix the regression of rounding"),
        (f"Round\n\n(cherry picked from commit {SHA})\nAs {SHA[:9]}", "Round"),
        ("Round, see https://forge.example/a/b/pull/9/files.", "Round."),
        ("Follow [the plan](https://forge.example/a/b/issues/9)", "Follow the plan"),
        ("Follow https://standards.example/rfc9110 for 1000000 UTF-8 rows in `#123`", None),
        ("SHOP-12: Round totals (issue532, pr7 by someone)", "Round totals"),
        ("Round totals. {issue}`12` {pr}`13`\n\nThanks for the report!", "Round totals."),
        ("Allow {func}`help`, closing #28", "Allow `help`"),
        ("Round\n\ndiff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b", "Round"),
        ("Round\n\n## How\n\nLike so:\n\n```python\namount = round(amount, places)\n```", "Round"),
        ("Round\n\nIt fails:\n\n```python\nprint(total(1.005))  # 1 #2\n\nexit()\n```", None),
        ("Round\n\nCents are\nlost. Call `round` last. That is safe.", "Round\n\nCents are lost."),
        ("Round\n\n`_add_up` forgets. Receipts are wrong.", "Round\n\nReceipts are wrong."),
        ("Round\n\nFloats hold binary fractions. AI helped here.", "Round"),
        ("Round\n\nCents are lost. Quantise last. Receipts then print well.", "Round\n\nCents are lost."),
        ("Round\n\nA row of 1.005 reaches the bank as it is.", None),
        ("Round\n\nA refund reached `rows.total` and failed.", None),
        ("Round\n\nA refund reached `rows.test` and failed.", "Round"),
        ("fix(total): use decimals to hold cents", ""),
        ("Round\n\nOnly truncate when a row fails.", "Round"),
        ("Round\n\nThis patch now returns a decimal.\n\nTo avoid this, it returns early.", "Round"),
        ("Round\n\nBefore this change, it returned 1.005.", None),
        ("Round\n\nA step was left out, so receipts showed 1.005.", "Round\n\nReceipts showed 1.005."),
        ("Round\n\nWith no tax the row is odd, so receipts show 1.005.", None),
        ("Round\n\nYen was missing from RATES and failed.", "Round"),
        ("Round\n\nIt fails in:\n\n    return float(amount) * 1.0", "Round"),
        ("Fix cents in totals by quantising them", "Fix cents in totals"),
        ("Fix the cents lost or caused by refunding", None),
        ("Fix cents in totals by calling round last, and add tests", "Fix cents in totals"),
        ("Round\n\n* Fix lost cents\n\nReceipts are wrong.\n\n* Show errors",
         "Round\n\nFix lost cents\n\nReceipts are wrong."),
        ("Add a helper that rounds any value", None),
        ("Fix: Receipts are off", None),
        ("Round\n\n- 1.005 gives 1.01 cents\n- 2.005 gives 2.01 cents", None),
        ("Round\n\n## Proposed fix\n\nFloats are wrong.\n\n## Also\n\nBanks reject it.", "Round\n\nBanks reject it."),
        ("Round\n\nTwo totals were wrong:\n\n- `_add_up` forgets\n\nReceipts are off by a cent for users.",
         "Round\n\nTwo totals were wrong.\n\nReceipts are off by a cent for users."),
        ("Round\n\nFloats hold fractions. Although this is quick, users notice.", "Round"),
        ("Move rounding out of `_add_up`", ""),
    ],
)  # fmt: skip
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_message_loses_the_fix_and_the_ways_to_it(editor, message, left, newline):
    said = editor.statement(Sources([], [], [message.replace("\n", newline)]))
    assert joined(said) == (message if left is None else left)


@given(
    st.lists(
        st.sampled_from([SHA, SHA[:7], "\n", "    ", "(", ")", "`", "```", "fixes", "#1", "\0", "é", "- "])
    )
)
def test_no_text_leaks_the_sha(editor, pieces):
    text = "".join(pieces)
    assert SHA[:7] not in joined(editor.statement(Sources([text], passages(text), [text])))


def test_an_issue_or_a_changelog_is_preferred_to_the_body(editor):
    message = "Move rounding\n\nReceipts print binary fractions."
    full = "Receipts show totals such as 1.00499 where customers expect whole cents, and banks refuse them daily."
    assert joined(editor.statement(Sources([f"## Problem\n\n{full}"], [], [message]))) == full
    assert joined(editor.statement(Sources([], passages(full), [message]))) == full
    assert "binary fractions" in joined(editor.statement(Sources([], passages("Cents show."), [message])))


def test_a_changelog_entry_keeps_what_changed_and_loses_the_cause(editor):
    changed = "Totals are rounded, so banks take them."
    entry = f"{changed} A float held the sum, so receipts were long.\n\nRefactor `_add_up` for speed."
    assert joined(editor.statement(Sources([], passages(entry), []))) == f"{changed} Receipts were long."


def test_a_case_that_only_an_assertion_describes_is_listed(tmp_path):
    old = "test('total', t => {\n  t.equal(total(1), 1, 'an old and plain case')\n%s})\n"
    new = "  t.equal(total('x'), 0, 'malformed rows count as zero')\n  if (a) t.equal(f(), 'three expected words')\n"
    fairness = rounding(tmp_path, {"a.test.js": old % new}, {"a.test.js": old % ""})
    text = write_prompt(fairness, Sources([], [], ["Round totals to cents"]), SHA, {}).text
    assert text == "Round totals to cents\n\nCases to cover:\n- malformed rows count as zero\n"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("1.1 (unreleased)\n****\n\nBug fixes:\n\n- Totals are\n  rounded.\n", "Totals are rounded."),
        (
            "* Totals round\n\n    ```\n    a = 1\n    b = 2\n    ```\n",
            "Totals round\n\n```\na = 1\nb = 2\n```",
        ),
        ("".join(f"- Part {name} is new.\n" for name in "abcdef"), ""),
    ],
)
def test_changelog_entries(tmp_path, entry, expected):
    log = "Changes\n=======\n\n%s\n- The frist release is out at last.\n"
    start = capture(str(make_repo(tmp_path / "repo", {"CHANGES.rst": log % ""})))
    change = Change(start, files({"CHANGES.rst": (log % entry).replace("frist", "first")}))
    assert joined(new_entries(change)) == expected


TABLE = "@cases('n', [\n    'old',\n%s])\ndef test_total(n):\n    '''Uses round.'''\n    # so\n    assert total(n)\n"
WITH_IDS = (
    "@cases('n', [\n    'one',\n    'two',\n], ids=['a', 'b'])\ndef test_total(n):\n    assert total(n)\n"
)
STEPS = "def test_total():\n    n = 'one'\n    assert total(n)\n    n = 'two'\n    assert total(n)\n    assert n\n"
APART = "def test_first():\n    assert total('one')\ndef test_refunds_round_downwards():\n    assert total('two')\n"
NESTED = "t.test('all', t => {\n  t.ok('old')\n  t.test('new', t => {\n    t.ok('one')\n    t.ok('two')\n  })\n})\n"


@pytest.mark.parametrize(
    ("path", "old", "new", "failing", "example"),
    [
        ("test_a.py", TABLE % "", TABLE % "    'fine',\n    'one',\n    'two',\n",
         ["test_total[one]", "test_total[two]"],
         "@cases('n', [\n    'one',\n])\ndef test_total(n):\n    assert total(n)"),
        ("test_a.py", TABLE % "", TABLE % "    'fine',\n    'one',\n", ["test_total[one]"], None),
        ("test_a.py", TABLE % "", TABLE % "    'one',\n    '-one',\n", ["test_total[-one]"], None),
        ("test_a.py", "", WITH_IDS, [], "@cases('n', [\n    'one',\n], )\ndef test_total(n):\n    assert total(n)"),
        ("test_a.py", "", STEPS, ["test_total"], "def test_total():\n    n = 'one'\n    assert total(n)"),
        ("test_a.py", "", STEPS.replace("    n = 'two'\n", ""), ["test_total"], None),
        ("test_a.py", "", APART, [], "def test_first():\n    assert total('one')"),
        ("test_a.py", "", APART, ["test_first"], None),
        ("a.test.js", "t.test('all', t => {\n  t.ok('old')\n})\n", NESTED, [],
         "t.test('new', t => {\n  t.ok('one')\n})"),
    ],
)  # fmt: skip
def test_an_example_is_given_only_while_another_case_stays_hidden(tmp_path, path, old, new, failing, example):
    fairness = rounding(tmp_path, {path: new}, {path: old})
    text = write_prompt(
        fairness, Sources([], [], ["Round totals to cents"]), SHA, dict.fromkeys(failing, "")
    ).text
    assert (f"```\n{example}\n```" in text) if example else ("```" not in text)
    assert "'two'" not in text
    assert ("- refunds round downwards" in text) == (new == APART and not failing)


@pytest.mark.parametrize(
    ("message", "code", "hidden", "lacks"),
    [
        ("Fix rounding of totals", "", {"test_a.py": "def test(): assert total(1)"}, "its message says only"),
        ("fix: allow hex totals", "", {"test_a.py": "def test(): assert total(1)"}, None),
        ("Round totals", "def _cents(n): ...\n", {"test_a.py": "_cents(1)"}, "private function `_cents`"),
        ("Show totals", "", {"test_a.py": "def test(): assert total(1) == 'a\\nb\\nc'"}, "an exact layout"),
        ("Show totals", "", {"a.snap": "a long line\n" * 200}, "a.snap holds expected output"),
        ("Show totals", "", {"a.snap": "a short line\n"}, None),
        ("Add cents", "def cents(n):\n  'Rounds half up.'\n", {"test_a.py": "cents(1)"}, None),
    ],
)
def test_what_cannot_be_mended_is_set_aside(tmp_path, message, code, hidden, lacks):
    fairness = fairness_of(tmp_path, {"a.py": CODE % ""}, {"a.py": SOLVED + code}, hidden)
    prompt = write_prompt(fairness, Sources([], [], [message]), SHA, {})
    assert (lacks in prompt.lacks) if lacks else prompt.lacks is None


def test_what_the_tests_demand_is_added(tmp_path):
    solution = SOLVED + "def cents(n):\n  'Rounds half up.'\n  fail(f'No cents in {n}')\n"
    hidden = {"test_a.py": "assert 'No cents in 1' in cents(1)", "a.snap": "a short line\n"}
    fairness = fairness_of(tmp_path, {"a.py": CODE % ""}, {"a.py": solution}, hidden)
    text = write_prompt(fairness, Sources([], [], ["Add cents"]), SHA, {}).text
    assert "`def cents(n)` in a.py\n  Rounds half up." in text
    assert '- "No cents in {}"' in text and "```\na short line\n```" in text


@pytest.mark.parametrize("result", ["0", "'one'"])
def test_the_example_is_the_case_that_was_seen_to_fail(tmp_path, result):
    fairness = rounding(tmp_path, {"test_a.py": STEPS.replace("two", "twenty")})
    said = {"test_total": f"assert {result}, where {result} = total('twenty')"}
    text = write_prompt(fairness, Sources([], [], ["Round totals to cents"]), SHA, said).text
    assert "n = 'twenty'" in text and "'one'" not in text
