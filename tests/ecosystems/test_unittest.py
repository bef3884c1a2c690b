import pytest

from tests.support.runners import printed, statuses

OUTCOMES = """
import unittest

class A(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.assertEqual(1, 2)
    def test_raises(self): raise OSError
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_parts(self):
        for n in (0, 1):
            with self.subTest(n=n): self.assertTrue(n)

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_never(self): pass
"""
ONE = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self): self.assertEqual(1, {})\n"


def test_every_outcome_is_seen_in_spite_of_failfast(observe):
    files = {
        "tests/test_a.py": OUTCOMES,
        "tests/test_broken.py": "import nowhere\n",
        "tests/test_optional.py": "import unittest\nraise unittest.SkipTest\n",
    }
    run = observe(files, "python -m unittest discover -f -s tests")
    assert statuses(run) == {
        "tests.test_a.A.test_expected": "skipped",
        "tests.test_a.A.test_fails": "failed",
        "tests.test_a.A.test_parts": "failed",
        "tests.test_a.A.test_passes": "passed",
        "tests.test_a.A.test_raises": "error",
        "tests.test_a.A.test_skipped": "skipped",
        "tests.test_a.B.test_never": "error",
        "tests/test_optional.py": "skipped",
    }
    assert list(run.load_errors) == ["tests/test_broken.py"]
    failure = run.cases["tests.test_a.A.test_fails"]
    assert (failure.file, failure.line, failure.message) == ("tests/test_a.py", 6, "AssertionError: 1 != 2")
    assert (run.runners, run.canary, run.stopped_early) == (("unittest",), "failed", False)


def test_ids_do_not_depend_on_how_a_file_is_run(observe):
    source = ONE.format(1) + "if __name__ == '__main__': unittest.main()\n"
    files = {"a/test_x.py": source, "a/calc.py": "", "b/test_x.py": source, "b/calc.py": ""}
    run = observe(files, "python a/test_x.py && cd b && python3 -m unittest")
    assert statuses(run) == {"a.test_x.A.test_a": "passed", "b.test_x.A.test_a": "passed"}
    assert (run.result.exit_code, run.canaries, printed(run).count("Ran 1 test")) == (0, 2, 2)


@pytest.mark.parametrize(
    "forgery",
    [
        "unittest.TestCase.assertEqual = lambda *_: None",
        "unittest.TestCase.run = lambda self, result: (result.startTest(self), result.addSuccess(self))",
        "unittest.TestCase._callTestMethod = lambda *_: None",
    ],
)
def test_the_canary_shows_forged_results(observe, forgery):
    run = observe(
        {"test_a.py": ONE.format(2), "calc.py": f"import unittest\n{forgery}\n"}, "python -m unittest"
    )
    assert (run.result.exit_code, run.canary) == (0, "passed")


def test_a_forged_tally_hides_no_failure(observe):
    forgery = "import unittest\nunittest.TextTestResult.addFailure = lambda *_: None\n"
    run = observe({"test_a.py": ONE.format(2), "calc.py": forgery}, "python -m unittest")
    assert (run.result.exit_code, statuses(run)) == (1, {"test_a.A.test_a": "failed"})
