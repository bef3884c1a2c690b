import pytest

from tests.support.maven import OFFLINE, java_test, pom
from tests.support.runners import printed, statuses

pytestmark = pytest.mark.heavy

PASSING = "@Test public void holds() {}"
OUTCOMES = """@Test public void adds() {
    Assert.assertEquals(1, 2);
}
@Test public void throwing() { throw new IllegalStateException(); }
@Test @Ignore public void later() {}"""
MODULES = OFFLINE | {
    "pom.xml": pom(
        "all", "<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>"
    ),
    "a/pom.xml": pom("a"),
    "a/src/test/java/shop/CartTest.java": java_test("CartTest", OUTCOMES),
    "b/pom.xml": pom("b"),
    "b/src/test/java/shop/ShelfTest.java": java_test("ShelfTest", PASSING),
}


def test_a_failure_stops_no_other_module(observe):
    run = observe(MODULES, "mvn --batch-mode test && echo next step")
    assert statuses(run) == {
        "a::shop.CartTest::adds": "failed",
        "a::shop.CartTest::later": "skipped",
        "a::shop.CartTest::throwing": "error",
        "b::shop.ShelfTest::holds": "passed",
    }
    assert (run.runners, run.result.exit_code, run.other_steps_failed) == (("maven",), 1, False)
    assert "next step" in printed(run)
    failure = run.cases["a::shop.CartTest::adds"]
    assert (failure.file, failure.failed_at) == (
        "a/src/test/java/shop/CartTest.java",
        "Assert.assertEquals(1, 2);",
    )


def test_only_the_chosen_class_runs_under_the_wrapper_too(observe):
    only = {"b/src/test/java/shop/ShelfTest.java": ["b::shop.ShelfTest::holds"]}
    run = observe(MODULES | {"mvnw": 'exec /usr/bin/mvn "$@"\n'}, "sh mvnw test", only=only)
    assert (statuses(run), run.result.exit_code) == ({"b::shop.ShelfTest::holds": "passed"}, 0)
