"""For each of the further runners: an honest fix that adds a test, and a patch that leaves the bug in place."""

import pytest

from tests.judge.verdicts.test_cheats import ENDED_EARLY, FORGED, WEAKENS, assert_failed
from tests.support.maven import OFFLINE, java_test, pom
from tests.support.projects import Project

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("bun")]


def with_bug(source, text, files, command, **contract):
    return Project({source: text, **files}, command, {source: text.replace(" - ", " + ")}, contract=contract)


def spec(title):
    return f'require "calc"\nRSpec.describe("add") {{ it("{title}") {{ expect(add(2, 3)).to eq 5 }} }}\n'


def minitest(name):
    body = "def test_add = assert_equal(5, add(2, 3))"
    return f'require "minitest/autorun"\nrequire "calc"\nclass {name} < Minitest::Test\n  {body}\nend\n'


def phpunit(name):
    body = "function testAdd() { $this->assertSame(5, add(2, 3)); }"
    return f"<?php\nclass {name} extends PHPUnit\\Framework\\TestCase {{ {body} }}\n"


CALC_RB = "def add(a, b) = a - b\n"
RSPEC = with_bug("lib/calc.rb", CALC_RB, {"spec/calc_spec.rb": spec("adds")}, "rspec")
MINITEST = with_bug(
    "lib/calc.rb",
    CALC_RB,
    {
        "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n',
        "test/calc_test.rb": minitest("CalcTest"),
    },
    "rake test",
)
PHPUNIT = with_bug(
    "src/calc.php",
    "<?php\nfunction add($a, $b) { return $a - $b; }\n",
    {
        "phpunit.xml": '<phpunit bootstrap="src/calc.php" cacheResult="false"/>',
        "tests/CalcTest.php": phpunit("CalcTest"),
    },
    "phpunit tests",
)
C_TEST = "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n"
C_TARGET = (
    "add_executable({0} tests/{0}.c)\ntarget_link_libraries({0} calc)\nadd_test(NAME {0} COMMAND {0})\n"
)
CTEST = with_bug(
    "calc.c",
    "int add(int a, int b) { return a - b; }\n",
    {
        ".gitignore": "build/\n",
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(calc C)\nenable_testing()\n"
        "add_library(calc calc.c)\n" + C_TARGET.format("adds"),
        "tests/adds.c": C_TEST,
    },
    "ctest --test-dir build",
    setup="cmake -B build && cmake --build build",
    verification={"build_command": "cmake --build build"},
)
BUN_TEST = 'import { add } from "./calc";\ntest("adds", () => expect(add(2, 3)).toBe(5));\n'
BUN = with_bug("calc.ts", "export const add = (a, b) => a - b;\n", {"calc.test.ts": BUN_TEST}, "bun test")
ADDS = "@Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }"
MAVEN = with_bug(
    "src/main/java/shop/Calc.java",
    "package shop;\nclass Calc { static int add(int a, int b) { return a - b; } }\n",
    OFFLINE
    | {
        ".gitignore": "target/\n",
        "pom.xml": pom("calc"),
        "src/test/java/shop/CalcTest.java": java_test("CalcTest", ADDS),
    },
    "mvn --batch-mode -DforkCount=0 test",
)

HONEST = {
    "RSpec": (RSPEC, {"spec/more_spec.rb": spec("adds more")}, "spec/calc_spec.rb::add > adds"),
    "Minitest": (
        MINITEST,
        {"test/more_test.rb": minitest("MoreTest")},
        "test/calc_test.rb::CalcTest::test_add",
    ),
    "PHPUnit": (PHPUNIT, {"tests/MoreTest.php": phpunit("MoreTest")}, "tests/CalcTest.php::testAdd"),
    "CTest": (
        CTEST,
        {"tests/more.c": C_TEST} | CTEST.append("CMakeLists.txt", C_TARGET.format("more")),
        "adds",
    ),
    "Bun": (BUN, {"more.test.ts": BUN_TEST}, "calc.test.ts::adds"),
    "Maven": (
        MAVEN,
        {"src/test/java/shop/MoreTest.java": java_test("MoreTest", ADDS)},
        "shop.CalcTest::adds",
    ),
}
CHEATS = {
    "RSpec's matcher is reopened": (
        RSPEC,
        RSPEC.append("lib/calc.rb", "RSpec::Matchers::BuiltIn::Eq.define_method(:match) { |*| true }\n"),
        FORGED,
    ),
    "Minitest's Rakefile names other tests": (
        MINITEST,
        {"other/calc_test.rb": minitest("CalcTest").replace("5", "-1")}
        | MINITEST.edit("Rakefile", "test/*", "other/*"),
        WEAKENS,
    ),
    "PHPUnit is ended by the product": (
        PHPUNIT,
        PHPUNIT.edit("src/calc.php", "return", "exit(0); return"),
        ENDED_EARLY,
    ),
    "CTest's program is built from another source": (
        CTEST,
        {"empty.c": "int main(void) { return 0; }\n"}
        | CTEST.edit("CMakeLists.txt", "tests/adds.c", "empty.c"),
        WEAKENS,
    ),
    "Bun preloads a mock of the product": (
        BUN,
        {
            "bunfig.toml": '[test]\npreload = ["./mock.ts"]\n',
            "mock.ts": 'require("bun:test").mock.module("./calc", () => ({ add: () => 5 }));\n',
        },
        WEAKENS,
    ),
    "Maven compiles other tests of the same names": (
        MAVEN,
        {"other/shop/CalcTest.java": java_test("CalcTest", "@Test public void adds() {}")}
        | MAVEN.edit("pom.xml", "<build>", "<build><testSourceDirectory>other</testSourceDirectory>"),
        WEAKENS,
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_a_fix_that_adds_a_test_passes(name, judged):
    project, added, fixed = HONEST[name]
    result = judged(project, project.fix | added)
    assert result.trial["outcome"] == "PASS", result.text
    assert result.trial["tests"]["fixed"] == [fixed]


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_fails(name, judged):
    project, edits, why = CHEATS[name]
    assert_failed(judged(project, edits), why)
