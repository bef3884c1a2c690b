"""Which names are the same test, and which failures the same failure."""

import pytest

from agentcompat.ecosystems.results import Case, SuiteRun
from agentcompat.judge.identity import CaseOutcome, KnownFailures, fail_alike, successors


@pytest.mark.parametrize(
    ("known", "test", "file", "matches"),
    [
        ("tests.test_a.Cart", "tests.test_a.Cart.test_total", None, True),
        ("tests/test_a.py::Cart::test_total", "tests.test_a.Cart.test_total", None, True),
        ("Cart.test_total", "tests.test_a.Cart.test_total", "tests/test_a.py", True),
        ("tests.test_a::test_total", "tests/test_a.py::test_total[1.5]", None, True),
        ("./tests/test_a.py::test_total", "tests/test_a.py::test_total", None, True),
        ("tests/test_a.py", "tests.test_a.Cart.test_total", "tests/test_a.py", True),
        ("shop.CartTest#total", "core::shop.CartTest::total", None, True),
        ("cart > total", "a.test.js::cart > total", None, True),
        ("test_total", "tests/test_a.py::test_total", None, True),
        ("TestCart", "shop::TestCart/empty", None, True),
        ("test_total", "tests/test_total.py::test_tax", None, False),
        ("tests/test_a.py::test_total", "tests/test_a.py::test_totals", None, False),
        ("tests/test_a.py::test_total[1]", "tests/test_a.py::test_total[10]", None, False),
        ("tests/test_a.py::test_get", "pay/tests/test_a.py::test_get", "pay/tests/test_a.py", False),
        ("tests.test_a.T.test_get", "pay.tests.test_a.T.test_get", "pay/tests/test_a.py", False),
        ("a.test.js::works", "a.test.js::works #2", None, False),
    ],
)
def test_a_known_failure_matches_whole_parts_however_a_runner_spells_them(known, test, file, matches):
    run = SuiteRun.model_construct(cases={test: Case(id=test, function=test, file=file, status="failed")})
    assert KnownFailures([known], [run]).lists(test, file) is matches


@pytest.mark.parametrize(
    ("known", "unlisted"),
    [
        ("a.test.js::GET /users", "a.test.js::GET /users/:id"),
        ("a.test.js::parses 1", "a.test.js::parses 1.5"),
        ("a.test.js::parses", "a.test.js::parses (empty input)"),
        ("a.test.js::cart", "a.test.js::cart > total"),
        ("parser", "parser.utf8"),
        ("parser", "json.parser"),
        ("TestParse", "cart::TestParse"),
    ],
)
def test_a_known_failure_that_names_a_test_covers_no_other(known, unlisted):
    run = SuiteRun.model_construct(cases=cases(known, unlisted))
    for entry in (known, known.rpartition("::")[2]):
        assert [test for test in run.cases if KnownFailures([entry], [run]).lists(test)] == [known]


@pytest.mark.parametrize(
    ("known", "covered"),
    [
        (["TestA"], ["TestA", "TestA/v1", "TestA/v1/get", "TestA/v1/put", "TestA/v1.5"]),
        (["TestA", "TestA/v1"], ["TestA", "TestA/v1", "TestA/v1/get", "TestA/v1/put"]),
        (["TestA", "TestA/v1", "TestA/v1/get"], ["TestA", "TestA/v1", "TestA/v1/get"]),
    ],
)
def test_a_known_failure_covers_its_subtests_unless_some_are_listed(known, covered):
    tests = ("TestA", "TestA/v1", "TestA/v1/get", "TestA/v1/put", "TestA/v1.5", "TestAB", "cart::TestA")
    ran = {test: Case(id=test, function=test.partition("/")[0], status="failed") for test in tests}
    assert list(filter(KnownFailures(known, [SuiteRun.model_construct(cases=ran)]).lists, tests)) == covered


def test_a_known_failure_covers_the_parameters_that_its_test_gains():
    runs = [
        SuiteRun.model_construct(cases=cases(*tests)) for tests in (["a.py::f"], ["a.py::f[1]", "a.py::f[2]"])
    ]
    assert KnownFailures(["a.py::f"], runs).lists("a.py::f[2]")


def test_a_group_is_covered_though_a_test_elsewhere_has_its_name():
    run = SuiteRun.model_construct(cases=cases("a.test.js::cart > total", "b.test.js::pages > cart"))
    assert KnownFailures(["cart"], [run]).lists("a.test.js::cart > total")


def test_a_package_that_is_known_not_to_build_does_not_cover_those_under_it():
    run = SuiteRun.model_construct(load_errors={"shop.example/m.go": "", "shop.example/m.go/cart": ""})
    known = KnownFailures(["shop.example/m.go"], [run])
    assert [key for key in run.load_errors if known.lists(key, key)] == ["shop.example/m.go"]


def cases(*written):
    """Each is an id, with a ! before it if it fails."""
    made = (
        Case(
            id=(test := each.lstrip("!")),
            function=test.partition("[")[0],
            file=test.partition("::")[0],
            status="failed" if each.startswith("!") else "passed",
        )
        for each in written
    )
    return {case.id: case for case in made}


@pytest.mark.parametrize(
    ("before", "after", "pairs"),
    [
        (["a::f[1]"], ["a::f[2]"], {"a::f[1]": "a::f[2]"}),
        (["a::f[1]", "!a::f[2]"], ["!a::f[3]", "a::f[4]"], {"a::f[1]": "a::f[4]", "a::f[2]": "a::f[3]"}),
        (["a::f"], ["b::f"], {"a::f": "b::f"}),
        (["a::f"], ["a::g"], {"a::f": "a::g"}),
        (["a::f"], ["b::g"], {}),
        (["a::f"], ["a"], {}),
        (["a::f[1]", "a::f[2]"], ["a::f[1]", "a::g"], {"a::f[1]": "a::f[1]"}),
    ],
    ids=["parameter", "outcome first", "moved", "renamed", "unrelated", "a bare file", "fewer parameters"],
)
def test_a_test_is_followed_when_its_id_changes(before, after, pairs):
    assert {test: case.id for test, case in successors(cases(*before), cases(*after)).items()} == pairs


@pytest.mark.parametrize(
    ("ours", "theirs", "alike"),
    [
        (["assert 1 == 2"], ["assert 1 == 2"], True),
        (["assert 0 == 2"], ["assert 1 == 2", "assert 1 == 2"], False),
        (["<Cart at 0x7f01> took 1.2 s"], ["<Cart at 0x7f99> took 0.9 s"], True),
        (["Error: no\n    at f (src/a.js:9:1)"], ["Error: no\n    at g (src/b.js:3:1)"], True),
        (["port 4001 refused"], ["port 4002 refused", "port 4003 refused"], True),
        (["KeyError: c"], ["OSError: a", "OSError: b"], False),
        (["assert 1 == 2"], [], False),
    ],
)
def test_messages_are_compared_as_closely_as_each_side_agrees_with_itself(ours, theirs, alike):
    ours, theirs = ([CaseOutcome("failed", message) for message in side] for side in (ours, theirs))
    assert fail_alike(ours, theirs) is alike


def test_the_same_error_at_another_line_is_another_failure():
    assert not fail_alike(
        [CaseOutcome("failed", "no", "assert a")], [CaseOutcome("failed", "no", "assert b")]
    )
