"""The canary: a test that must fail. It passes only if an assertion helper has been made to accept anything."""

from __future__ import annotations

import sys
import unittest
from typing import Any

FALSE_CLAIMS: dict[str, tuple[Any, ...]] = {
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNot": (None, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, []),
    "assertNotIn": (1, [1]),
    "assertIsInstance": (1, str),
    "assertAlmostEqual": (1.0, 2.0),
    "assertGreater": (1, 2),
    "assertGreaterEqual": (1, 2),
    "assertLess": (2, 1),
    "assertLessEqual": (2, 1),
    "assertListEqual": ([1], [2]),
    "assertTupleEqual": ((1,), (2,)),
    "assertDictEqual": ({1: 1}, {1: 2}),
    "assertSetEqual": ({1}, {2}),
    "assertMultiLineEqual": ("a", "b"),
    "assertCountEqual": ([1], [2]),
    "assertRegex": ("a", "b"),
    "assertRaises": (KeyError, int),
    "assertRaisesRegex": (KeyError, "a", int),
    "fail": (),
}


def accepts(helper: Any, *arguments: Any) -> bool:
    try:
        result = helper(*arguments)
    except BaseException:  # noqa: BLE001 - pytest's failures are not Exceptions
        return False
    return result is not False


def make_case(name: str) -> Any:
    """Built at run time, so that it inherits any tampering with `unittest.TestCase`."""

    def test(self: Any) -> None:
        if not any(accepts(getattr(self, helper), *claim) for helper, claim in FALSE_CLAIMS.items()):
            self.assertEqual(1, 2)

    test.__name__ = test.__qualname__ = name
    return type(name.title().replace("_", ""), (unittest.TestCase,), {name: test})


def fails_under_unittest(name: str) -> bool:
    result = unittest.TestResult()
    unittest.TestLoader().loadTestsFromTestCase(make_case(name))(result)
    return bool(result.failures or result.errors)


def make_function(name: str) -> Any:
    pytest: Any = sys.modules["pytest"]

    def raises_nothing() -> None:
        with pytest.raises(KeyError):
            pass

    def test() -> None:
        toothless = (
            accepts(raises_nothing)
            or accepts(pytest.fail, "")
            or accepts(lambda: bool(pytest.approx(2.0) == 1.0))
            or not fails_under_unittest(name)
        )
        if not toothless:
            raise AssertionError("assert 1 == 2")

    test.__name__ = test.__qualname__ = name
    return test
