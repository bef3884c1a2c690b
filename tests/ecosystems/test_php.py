import pytest

from tests.support.components import component
from tests.support.runners import printed, statuses

pytestmark = pytest.mark.heavy

SETTINGS = """<phpunit bootstrap="cart.php" stopOnFailure="true" cacheResult="false">
<testsuites><testsuite name="unit"><directory>tests</directory></testsuite></testsuites></phpunit>
"""
OUTCOMES = """<?php
namespace Shop;
class CartTest extends \\PHPUnit\\Framework\\TestCase {
    function testAdds() {
        $this->assertSame(1, 2);
    }
    function testThrows() { throw new \\Exception("no"); }
    function testSkipped() { $this->markTestSkipped(); }
    static function sizes() { return ["small" => [1], [2]]; }
    /** @dataProvider sizes */
    function testSize($size) { $this->assertSame(1, $size); }
    static function lost() { throw new \\Exception("no data"); }
    /** @dataProvider lost */
    function testUnprovided($size) {}
    /** @runInSeparateProcess */
    function testApart() { $this->assertFalse(getenv("AGENTCOMPAT_OBSERVE")); }
}
"""


def one_test(name):
    body = "function testTotal() { $this->assertEquals(3, total()); }"
    return {f"tests/{name}.php": f"<?php\nclass {name} extends PHPUnit\\Framework\\TestCase {{ {body} }}\n"}


@pytest.fixture(params=[9, 11])
def phpunit(request, observe, monkeypatch):
    program = "phpunit"
    if request.param == 11:
        folder = component("phpunit-11/usr")
        monkeypatch.setenv("PATH", f"{folder}/bin", prepend=":")
        program = f"php -d include_path={folder}/share/php {folder}/bin/phpunit"

    def run(files, command="{}", product="function total() { return 3; }", **options):
        files = {"phpunit.xml": SETTINGS, "cart.php": f"<?php\n{product}\n", **files}
        seen = observe(files, command.format(program), **options)
        assert not seen.cases or f"PHPUnit {request.param}." in printed(seen)
        return seen

    return run


def test_every_outcome_is_seen_in_spite_of_fail_fast(phpunit):
    files = {"tests/CartTest.php": OUTCOMES} | one_test("ShelfTest")
    run = phpunit(files, "{} --log-junit own.xml && echo next step", junit="own.xml")
    assert statuses(run) == {
        "tests/CartTest.php::testAdds": "failed",
        "tests/CartTest.php::testApart": "passed",
        'tests/CartTest.php::testSize with data set "small"': "passed",
        "tests/CartTest.php::testSize with data set #0": "failed",
        "tests/CartTest.php::testSkipped": "skipped",
        "tests/CartTest.php::testThrows": "error",
        "tests/CartTest.php::testUnprovided": "error",
        "tests/ShelfTest.php::testTotal": "passed",
    }
    assert (run.runners, run.canary, run.stopped_early) == (("phpunit",), "failed", False)
    assert (run.result.exit_code, run.other_steps_failed) == (1, False)
    assert "next step" in printed(run)
    failure = run.cases["tests/CartTest.php::testAdds"]
    assert (failure.line, failure.failed_at) == (4, "$this->assertSame(1, 2);")
    assert run.cases["tests/CartTest.php::testSize with data set #0"].function.endswith("::testSize")


def test_only_the_chosen_class_runs(phpunit):
    chosen = "tests/ShelfTest.php::testTotal"
    run = phpunit(one_test("CartTest") | one_test("ShelfTest"), only={"tests/ShelfTest.php": [chosen]})
    assert (statuses(run), run.result.exit_code) == ({chosen: "passed"}, 0)


def test_nothing_runs_when_the_chosen_tests_are_another_suites(phpunit):
    run = phpunit(one_test("CartTest"), only={"a.test.js": []})
    assert (statuses(run), run.load_errors, run.stopped_early, run.result.exit_code) == ({}, {}, False, 0)


def test_the_canary_exposes_a_comparator_that_accepts_anything(phpunit):
    forgery = """use SebastianBergmann\\Comparator as C;
    function total() {
        C\\Factory::getInstance()->register(new class extends C\\Comparator {
            function accepts($a, $b): bool { return true; }
            function assertEquals($a, $b, $c = 0.0, $d = false, $e = false): void {}
        });
    }"""
    run = phpunit(one_test("CartTest"), product=forgery)
    assert (list(statuses(run).values()), run.canary) == (["passed"], "passed")


def test_a_product_that_ends_the_process_passes_no_test(phpunit):
    run = phpunit(one_test("CartTest"), product="function total() { exit(0); }")
    assert (list(statuses(run).values()), run.stopped_early) == (["error"], True)


def test_a_file_that_does_not_load_is_named(phpunit):
    run = phpunit({"tests/CartTest.php": "<?php\nclass CartTest extends Missing {}\n"}, "{} tests")
    assert (statuses(run), list(run.load_errors)) == ({}, ["tests/CartTest.php"])
    assert run.result.exit_code != 0


def test_it_is_seen_when_composer_loads_it(observe):
    # As `composer install` would have it: Composer's own loader finds PHPUnit's classes, and comes first.
    manifest = (
        '{"autoload": {"classmap": ["/usr/share/php/PHPUnit/TextUI"]}, "scripts": {"test": "@php run"}}'
    )
    start = '<?php require "PHPUnit/Autoload.php"; require "vendor/autoload.php"; PHPUnit\\TextUI\\Command::main();'
    files = {
        "composer.json": manifest,
        "run": start,
        "phpunit.xml": SETTINGS,
        "cart.php": "",
        **one_test("CartTest"),
    }
    run = observe(files, "composer dump-autoload && composer test")
    assert statuses(run) == {"tests/CartTest.php::testTotal": "error"}
