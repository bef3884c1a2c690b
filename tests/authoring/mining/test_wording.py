"""Dates, commands, prompts and signatures."""

from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.authoring.mining.dates import read_date
from agentcompat.authoring.mining.interface import new_messages, new_names
from agentcompat.authoring.mining.prompt import without_the_answer
from agentcompat.common.errors import ConfigError
from agentcompat.common.files import File
from agentcompat.ecosystems.narrowing import narrowed
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support.repos import make_repo

SHA = "1234567890123456789012345678901234567890"


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2026-03-25",
            "2026/3/25",
            "20260325",
            "25.03.2026",
            "3/25/2026",
            "25 March 2026",
            " Mar 25th, 2026 ",
        ),
        *("2026-03-25T00:00", "2026-03-25 00:00:00"),
    ],
)
def test_dates_as_people_type_them(written):
    assert read_date("--since", written) == datetime(2026, 3, 25).astimezone()


@pytest.mark.parametrize(
    ("written", "last"), [("2026", "12-31"), ("Feb 2026", "02-28"), ("2026-03-25", "03-25")]
)
def test_an_end_includes_all_that_it_names(written, last):
    assert f"{read_date('--until', written, end=True):%m-%d %H:%M}" == f"{last} 23:59"


@pytest.mark.parametrize(
    ("written", "days"),
    [("2 weeks ago", 14), ("3.days.ago", 3), ("90d", 90), ("last year", 365), ("6 months", 182)],
)
def test_dates_counted_from_now(written, days):
    assert (datetime.now().astimezone() + timedelta(minutes=1) - read_date("--since", written)).days == days


@pytest.mark.parametrize(
    "written", ["03/04/2026", "03/04/26", "6m", "soon", "", "2026-02-30", "9999 years ago"]
)
def test_what_is_ambiguous_or_no_date_is_refused(written):
    with pytest.raises(ConfigError, match="--since"):
        read_date("--since", written)


@given(st.text("0123456789-/. :TZ+agoyd", max_size=24))
def test_any_text_is_a_moment_or_is_refused(written):
    with suppress(ConfigError):
        assert read_date("--until", written, end=True).tzinfo


@pytest.mark.parametrize(
    ("commands", "hidden", "expected"),
    [
        (["pytest -q tests src"], ["tests/test_a.py", "tests/data.json"], ["pytest -q tests/test_a.py"]),
        (
            ["A=1 uv run pytest -m 'not slow' --cov src"],
            ["a b/test_a.py"],
            ["A=1 uv run pytest -m 'not slow' --cov src 'a b/test_a.py'"],
        ),
        (["go test -race ./..."], ["a_test.go", "p/b_test.go", "p/c_test.go"], ["go test -race . ./p"]),
        (["pytest", "npx vitest run"], ["web/a.test.ts"], ["npx vitest run web/a.test.ts"]),
        (["pytest", "npm test"], ["test_a.py", "a.test.js"], []),
        (["pytest unit", "pytest -c other.ini slow"], ["unit/test_a.py"], []),
        (["cd api && pytest", "cd jobs && pytest"], ["api/t/test_a.py"], ["cd api && pytest t/test_a.py"]),
        (
            ["uv run --with pytest python -m pytest"],
            ["test_a.py"],
            ["uv run --with pytest python -m pytest test_a.py"],
        ),
        (["pytest && ruff check"], ["test_a.py"], []),
        (["pytest"], ["tests/cases.json"], []),
    ],
)
def test_narrowing(commands, hidden, expected):
    assert list(narrowed(commands, hidden)) == expected


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Round totals (#12)\n\nCloses #3 and #4.\nCo-authored-by: x <x@shop.example>", "Round totals"),
        ("Merge pull request #9 from team/round\n\nRound totals", "Round totals"),
        ("Fix the regression in 0f71fe7 of rounding", "Fix the regression in [removed] of rounding"),
        (f"Round\n\n(cherry picked from commit {SHA})\nAs {SHA[:9]}", "Round\n\nAs [removed]"),
        ("Round, see https://forge.example/a/b/pull/9/files.", "Round."),
        ("Follow [the plan](https://forge.example/a/b/issues/9)", "Follow the plan"),
        ("Follow https://standards.example/rfc9110 for 1000000 rows", None),
        (
            "Round\n\ndiff --git a/x b/x\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n\nThanks",
            "Round\n\nThanks",
        ),
        ("Round\n\n```python\ntotal = round(total, places)\n```", "Round"),
        ("It fails:\n\n```python\nprint(total(1.005))\n```", None),
        ("Use `total = round(total, places)` there", "Use [removed] there"),
        ("Allow {func}`help`, closing #28", "Allow `help`"),
        ("Round totals. {issue}`12` {pr}`13`", "Round totals."),
    ],
)
def test_a_prompt_loses_the_answer_and_the_ways_to_it(message, left):
    assert without_the_answer(message, ["total = round(total, places)"], SHA) == (left or message)


@given(
    st.lists(st.sampled_from([SHA, SHA[:7], "\n", " ", "(", ")", "`", "```", "fixes", "#1", "\0", "é", "-"]))
)
def test_no_message_leaks_the_sha(pieces):
    assert SHA[:7] not in without_the_answer("".join(pieces), [], SHA)


def changes(folder, path, before, after, test):
    start = capture(str(make_repo(folder / "repo", {path: before})))
    solution = {path: File(after.encode())}
    return Change(start, solution | {"test": File(test.encode())}), Change(start, solution), ["test"]


@pytest.mark.parametrize(
    ("path", "before", "after", "test", "signatures"),
    [
        (
            "a.py",
            "def total(rows): ...\ndef same(a): ...\n",
            "LIMIT: int = 99\ndef total(rows, *, tax: float = 0) -> int: ...\ndef same(a: int): ...\ndef _own(): ...\n"
            "class Cart(Base):\n  def __init__(self, owner):\n    self.rows = []\n  @property\n  def size(self): ...\n",
            "total(Cart('x').rows, tax=1); same(LIMIT); cart.size",
            [
                "LIMIT: int",
                "def total(rows, *, tax: float=0) -> int",
                "class Cart(Base)",
                "def Cart.__init__(self, owner)",
                "Cart.rows",
                "@property def Cart.size(self)",
            ],
        ),
        ("a.py", "", "def new(a):\n    print 'not ours'\n", "new(1)", ["def new(a)"]),
        (
            "a.go",
            "package a\nfunc (r Row) Len() int { return 0 }\n",
            "package a\nfunc (r Row) Len() int { return 0 }\nfunc (c *Cart) Len(all bool) (int, error) {\n}\n"
            'type Cart struct {\n\tRows []Row\n}\nvar ErrFull = errors.New("x")\n',
            "Cart{Rows: nil}.Len(true) == ErrFull",
            ["func (c *Cart) Len(all bool) (int, error)", "type Cart struct", "var ErrFull", "Rows []Row"],
        ),
        (
            "a.ts",
            "",
            "export function sum(a: number): number { return a }\nexport class Cart {\n  add(row, n = 1) {\n"
            "    if (n) {}\n  }\n}\nexport const half = (n) => n / 2\n",
            "if (new Cart().add(sum(half(1))))",
            [
                "export function sum(a: number): number",
                "export class Cart",
                "export const half = (n)",
                "add(row, n = 1)",
            ],
        ),
    ],
)
def test_names_that_the_tests_use_come_with_signatures(tmp_path, path, before, after, test, signatures):
    assert new_names(*changes(tmp_path, path, before, after, test)) == [
        f"`{each}` in {path}" for each in signatures
    ]


def test_wording_that_the_tests_match_is_given(tmp_path):
    after = (
        "a = 'an old message'\nraise ValueError(f'the cart is full: {n}')\nflag('--force'); load('./rows')\n"
    )
    test = "raises(match='cart is full'); 'an old message'; 'only in the test'; '--force'; './rows'"
    assert new_messages(*changes(tmp_path, "a.py", "a = 'an old message'\n", after, test)) == [
        "cart is full",
        "--force",
    ]
