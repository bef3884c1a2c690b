"""Dates and commands."""

from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.authoring.mining.dates import read_date
from agentcompat.common.errors import ConfigError
from agentcompat.ecosystems.narrowing import narrowed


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


def test_narrowing_takes_what_a_runner_collected_whatever_its_name():
    hidden, collected = ["tests/new.txt", "tests/new.txt.output"], {"tests/new.txt", "tests/old.txt"}
    assert narrowed(["pytest -q"], hidden, collected) == ("pytest -q tests/new.txt",)
    assert narrowed(["pytest -q", "npx vitest run"], hidden, collected) == ()
