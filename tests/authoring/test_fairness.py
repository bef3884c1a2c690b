"""What hidden tests demand of a prompt, and what in one gives the fix away."""

import pytest

from tests.support.fairness import SHA, fairness_of

TESTS = {".py": "test_a.py", ".go": "a_test.go", ".ts": "a.test.ts", ".js": "a.test.js", ".rs": "tests/a.rs"}


def demands(folder, path, before, after, test, **others):
    hidden = {TESTS.get(path[path.rfind(".") :], f"Test{path}"): test}
    return fairness_of(folder, ({path: before} if before else {}) | others, {path: after}, hidden).demands


@pytest.mark.parametrize(
    ("path", "before", "after", "test", "expected"),
    [
        (
            "a.py",
            "def total(rows): ...\ndef same(a): ...\n",
            "LIMIT: int = 99\ndef total(rows, *, tax: float = 0) -> int: ...\ndef same(a: int): ...\ndef _own(): ...\n"
            "class Cart(Base):\n  def __init__(self, owner):\n    self.rows = []\n  @property\n  def size(self): ...\n",
            "total(Cart('x').rows, tax=1); same(LIMIT); cart.size  # _own",
            [
                "LIMIT: int",
                "def total(rows, *, tax: float=0) -> int",
                "class Cart(Base)",
                "def Cart.__init__(self, owner)",
                "Cart.rows",
                "@property def Cart.size(self)",
            ],
        ),
        (
            "a.go",
            "package a\nfunc (r Row) Len() int { return 0 }\n",
            "package a\nfunc (r Row) Len() int { return 0 }\nfunc (c *Cart) Len(all bool) (int, error) {\n}\n"
            'type Cart struct {\n\tRows []Row\n}\nvar ErrFull = errors.New("x")\n',
            "package a\nfunc TestIt() { check(Cart{Rows: nil}.Len(true) == ErrFull) }",
            ["func (c *Cart) Len(all bool) (int, error)", "type Cart struct", "Rows []Row", "ErrFull"],
        ),
        (
            "a.ts",
            "",
            "export function sum(a: number): number { return a }\nexport class Cart {\n  add(row, n = 1) {\n"
            "    if (n) {}\n  }\n}\nexport const half = (n) => n / 2\n",
            "expect(new Cart().add(sum(half(1))))",
            ["function sum(a: number): number", "class Cart", "add(row, n = 1)", "half = (n)"],
        ),
        ("a.rs", "\n", "pub fn twice(n: u8) -> u8 { n }", "fn t() { twice(1); }", ["pub fn twice(n: u8) -> u8"]),
        pytest.param("a.py", "\n", "def new(a):\n    print 'x'\n", "new(1)", ["new"], id="unparsable"),
        pytest.param("A.kt", "\n", "fun scaledBy(a: Int) = abs(a)", "scaledBy(abs(2))", ["scaledBy"], id="no parser"),
        pytest.param("a.rb", "\n", "def self.scaled_by(a)", "Calc.scaled_by(2)", ["scaled_by"], id="Ruby"),
        pytest.param("a.rb", "\n", "def empty?\n  abs(1)", "abs(cart.empty?)", ["empty"], id="Ruby, no brackets"),
        pytest.param("fee.js", "", "module.exports = () => 1", "const f = require('./fee')", ["fee"], id="new file"),
        pytest.param(
            "a.js", "function f(o) {}", "function f(o) { o.strictMerge }", "f({strictMerge: 1})", ["strictMerge"],
            id="option key",
        ),
        pytest.param(
            "a.py", "def _send(a, b): ...", "def _send(a): ...", "patch('a._send', lambda a: 1)", ["def _send(a)"],
            id="mocked private function",
        ),
        pytest.param(
            "a.go", "package a\nfunc cut(a int) {}", "package a\nfunc cut(a string) {}",
            'package a\nfunc TestIt() { cut("") }', ["func cut(a string)"], id="private function's types",
        ),
        pytest.param("a.py", "def f(a): ...", "def f(b): ...", "f(1)", [], id="parameter only renamed"),
        pytest.param("a.js", "function f(a) {}", "function f(a, b) {}", "f(1)", [], id="parameter never passed"),
        pytest.param("a.py", "def f(): ...", "def f():\n  my_env = 1", "g(my_env=1)", [], id="the solution's variable"),
        pytest.param("a.py", "def _f(): ...", "def _f(key): ...", "g(key=1)", [], id="another function's parameter"),
        pytest.param("a.js", "\n", "var has = 1", "var has = 2; use(has)", [], id="the test's own variable"),
        pytest.param(
            "a.py", "class A:\n def go(self): ...\nclass B(A): ...",
            "class A:\n def go(self): ...\nclass B(A):\n def go(self): 1", "B().go()", [], id="override",
        ),
    ],
)  # fmt: skip
def test_names_that_the_tests_use(tmp_path, path, before, after, test, expected):
    assert [each.text for each in demands(tmp_path, path, before, after, test)] == expected


@pytest.mark.parametrize(
    ("path", "code", "test"),
    [
        ("a.js", "function join(a%s) {}", "parse('a', {strict: true}); utils.join(1, /* so */ true)"),
        ("a.py", "def join(a%s): ...", "parse('a', strict=True); utils.join(1, True)"),
    ],
)
def test_an_option_does_not_give_a_positional_parameter_of_its_name(tmp_path, path, code, test):
    (demand,) = demands(tmp_path, path, code % "", code % ", strict", test)
    assert not demand.is_given_by("Honour `strict` in `join`, as in `parse('a', {strict: true})`.")
    assert demand.is_given_by("Add `join(a, strict)`.")
    assert demand.is_given_by("Give `join` a last parameter, `strict`.")


def test_a_name_that_the_visible_tests_call_is_given(tmp_path):
    visible = {"test_old.py": "add_tax(1)"}
    assert not demands(tmp_path, "a.py", "\n", "def add_tax(a): ...", "add_tax(2)", **visible)


@pytest.mark.parametrize(
    ("code", "test", "expected"),
    [
        ("fail(f'the cart is full: {n}')", "raises(match='cart is full')", ["cart is full"]),
        ("fail(f'Bad mode: {n}')", "assert 'Bad mode: zz' in said", ["Bad mode: {}"]),
        (
            "fail('%s rows (too many)' % n)",
            r"raises(match=r'^\d+ rows \(too many\)$')",
            ["%s rows (too many)"],
        ),
        ("fail('so the cart has no room left')", "'Error: the cart has no room'", []),  # a docstring
        (
            "fail('so the cart has no room left')",
            "f('Error: the cart has no room')",
            ["the cart has no room"],
        ),
        (
            "warn(f'The name {n!r} is used twice here')",
            "warns(match=\"'a' is used twice\")",
            ["'a' is used twice"],
        ),
        ("fail(f'{n} rows left out of the cart')", "f('3 rows left')", ["rows left"]),
        ("warn('`pay` is going away')", "mark('ignore:`pay`:DeprecationWarning')", ["`pay` is going away"]),
        ("fail('the cart is frozen')", "raises(match='frozen')", ["the cart is frozen"]),
        ("fail('the cart is frozen')", "f('frozen')", []),
        ("fail('this is an old cart')", "raises(match='an old')", ["an old"]),  # elsewhere by chance
        ("flag('--force'); load('./rows')", "f('--force', './rows', 'only in the test')", ["--force"]),
        ("fail('an old message')", "f('an old message')", []),
    ],
)
def test_wording_that_the_tests_match(tmp_path, code, test, expected):
    found = demands(tmp_path, "a.py", "\n", code, test, **{"b.py": "f('an old message')"})
    assert [each.text for each in found] == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("__snapshots__/a.test.js.snap", 'exports[`box 1`] = `"[  hi ]"`;\n'),
        ("testdata/box.golden", "\ufeff[  hi ]\r\n"),
        ("tests/expected/box.txt", "[  hi ]\n"),
    ],
)
def test_recorded_output_must_be_in_the_prompt(tmp_path, path, text):
    fairness = fairness_of(tmp_path, {}, {"a.js": "pad(2)"}, {path: text, "tests/input.txt": "hello"})
    assert [each.evidence for each in fairness.check("Pad boxes.").unmet] == [
        f"{path} holds expected output that changed"
    ]
    assert not fairness.check("Pad boxes, as in `[  hi ]`.").unmet


@pytest.fixture(scope="module")
def lexer(tmp_path_factory):
    code = 'import re\ndef is_name(text):\n    return _match(r"\\w+\\.%s", text)\ndef _match(a, b): ...\n'
    solution = (
        code % r"(?!\d)" + "def strip(text, *, hints=True):\n    kept = textwrap.dedent(text).lower()\n"
    )
    test = "def test():\n    assert not is_name('BETWEEN .03')\n    assert strip('a', hints=False)\n"
    folder = tmp_path_factory.mktemp("lexer")
    return fairness_of(folder, {"a.py": code % ""}, {"a.py": solution}, {"test_a.py": test})


@pytest.mark.parametrize(
    ("prompt", "evidence"),
    [
        (r"Floats break. Try ``(?!\d)`` there.", r"It quotes `(?!\d)`, which the solution adds"),
        ("It needs `textwrap.dedent`.", "It quotes `textwrap.dedent`, which the solution adds"),
        ("So:\n\n    kept = textwrap.dedent( text ).lower()", "It holds the solution's line"),
        ("```diff\n+anything\n```", "It holds a diff"),
        ("Add a negative lookahead.", "It dictates the edit"),
        ("Change `_match` to be stricter.", "It dictates the edit"),
        ("The fix wraps the call in a closure.", "It dictates the edit"),
        ("The fix must keep `hints`.", None),
        ("Fix this by looking further.", "It dictates the edit"),
        (f"As in {SHA[:8]}.", "It names the commit"),
        ("`is_name('BETWEEN .03')` is true. It should not be.", None),
        ("Add `strip(text, *, hints=True)`. Use `hints=False` to drop hints.", None),
        ("Add a function:\n\n```python\ndef strip(text, *, hints=True):\n```", None),
        ("Add an option that limits recursion.", None),
        ("The traceback ends in `_match`.", None),
    ],
)
def test_leaks(lexer, prompt, evidence):
    leaks = lexer.check(prompt).leaks
    assert [leak[: len(evidence or "")] for leak in leaks] == ([evidence] if evidence else [])


def test_a_name_is_given_only_as_a_whole_word(lexer):
    assert [each.evidence for each in lexer.check("Add stripping.").unmet] == [
        "test_a.py:3 uses `def strip(text, *, hints=True)`, which is new in a.py"
    ]
    assert not lexer.check("Add `strip`, with `hints`.").unmet
