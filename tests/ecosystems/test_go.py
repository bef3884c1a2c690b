import pytest

from tests.support.components import component
from tests.support.runners import printed, statuses
from tests.support.toolchains import warm_go_cache

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("toolchains")]

MODULE = {"go.mod": "module calc.example/m\n\ngo 1.22\n"}
OUTCOMES = """package calc

import (
	"fmt"
	"testing"
)

func TestFails(t *testing.T) {
	fmt.Println("--- PASS: TestInvented (0.00s)")
	t.Error("wrong sum")
}
func TestSkipped(t *testing.T) { t.Skip("no database") }
func TestTable(t *testing.T) {
	t.Run("a b", func(t *testing.T) { t.Parallel() })
}
"""


@pytest.fixture
def in_module(observe):
    return lambda files, command, **options: observe(
        MODULE | files, f"{warm_go_cache()}; {command}", **options
    )


def one_test(package, body=""):
    return f'package {package}\n\nimport "testing"\n\nfunc TestA(t *testing.T) {{ {body} }}\n'


def forging(imports, body):
    return f"package calc\n\nimport ({imports})\n\n{body}\n"


def test_every_outcome_and_every_forgery_is_seen(in_module):
    files = {
        "calc_test.go": OUTCOMES,
        "other/a_test.go": one_test("other_test"),
        "broken/a_test.go": one_test("broken", "missing()"),
        "panics/a_test.go": one_test("calc", "panic(1)"),
        "leaves/a_test.go": one_test("calc", "Add()"),
        "leaves/a.go": forging('"syscall"', "func Add() { syscall.Exit(0) }"),
        "never/a_test.go": one_test("calc", "t.Fail()"),
        "never/a.go": forging(
            '"fmt"; "os"', 'func init() { fmt.Println("--- PASS: TestA (0s)\\nPASS"); os.Exit(0) }'
        ),
    }
    run = in_module(files, "GOFLAGS=-mod=mod go test -vet=off -failfast ./...")
    assert statuses(run) == {
        "TestFails": "failed",
        "TestSkipped": "skipped",
        "TestTable": "passed",
        "TestTable/a_b": "passed",
        "leaves::TestA": "error",
        "other::TestA": "passed",
        "panics::TestA": "failed",
    }
    assert "undefined: missing" in run.load_errors["calc.example/m/broken"].splitlines()[0]
    assert (run.runners, run.canary, run.canaries) == (("go",), "failed", 4)
    failure = run.cases["TestFails"]
    assert (failure.file, failure.line) == ("calc_test.go", 8)
    assert "wrong sum" in failure.message
    assert "--- FAIL: TestFails" in printed(run)
    assert not any(line in printed(run) for line in ("=== RUN", "--- PASS"))  # -v was not asked for
    assert run.cases["TestTable/a_b"].function == "TestTable"


def test_a_passing_suite_is_undisturbed_and_never_cached(in_module):
    files = {
        "calc.go": "package calc\n\nfunc One() int { return 1 }\n",
        "calc_test.go": one_test("calc", "One()"),
        "Makefile": "GOFLAGS ?= -v\ntest:\n\tgo test $(GOFLAGS) -cover -run TestA ./...\n"
        "\tgo test -json .\n\tgo test .\n",
        "tagged/a_test.go": "//go:build ignore\n\n" + one_test("main"),
        "tagged/a.go": "package tagged\n",
        "sub/go.mod": MODULE["go.mod"],
        "sub/a_test.go": one_test("sub"),
    }
    run = in_module(files, f"make test && cd sub && {component('go/bin/go')} test")
    assert statuses(run) == {"TestA": "passed", "sub::TestA": "passed"}
    assert (run.result.exit_code, run.canary, run.canaries, run.stopped_early) == (0, "failed", 3, False)
    assert "coverage: 100.0%" in printed(run)
    assert '"Action":"pass"' in printed(run)
    assert not any(trace in printed(run) for trace in ("TestZ", "(cached)", "\x16"))


def test_a_test_main_gets_its_options_for_the_canary_too(in_module):
    source = forging(
        '"flag"; "os"; "testing"',
        """var ready = flag.Bool("ready", false, "")
func TestMain(m *testing.M) { flag.Parse(); if *ready { os.Exit(m.Run()) } }""",
    )
    run = in_module({"a_test.go": one_test("calc"), "main_test.go": source}, "go test . -args -ready")
    assert (statuses(run), run.result.exit_code, run.canary) == ({"TestA": "passed"}, 0, "failed")


def test_the_canary_shows_a_forger_who_knows_the_marks(in_module):
    body = 'func init() { fmt.Print("\\x16--- PASS: TestA (0.00s)\\n\\x16PASS\\n"); os.Exit(0) }'
    files = {"a_test.go": one_test("calc", "t.Fail()"), "a.go": forging('"fmt"; "os"', body)}
    run = in_module(files, "go test -vet=off")
    assert (statuses(run), run.result.exit_code, run.canary) == ({"TestA": "passed"}, 0, "passed")
