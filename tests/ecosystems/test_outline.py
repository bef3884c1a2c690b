"""Every language's source is outlined in the same terms."""

import pytest

from agentcompat.ecosystems import ecosystem_of

SOURCES = {
    "a.py": '''\
import os
LIMIT = 3
class Box:
    def grow(self, by, *, twice=False):
        """Makes it bigger, café."""
        # never shrinks
        def inner(): pass
        if (by  # a < here is no operator
                ) < 1:
            raise ValueError(f"bad size: {by}\\n")
        self.resize(to=True)
        return by
def _hide(): pass
''',
    "a.ts": """\
import os from "node:os"
export const LIMIT = 3
export class Box {
  /** Makes it bigger, café. */
  grow(by: number, twice = false) {
    const inner = () => {}
    if (by < 1) throw new Error(`bad size: ${by}\\n`)
    this.resize({to: true});
    return by
  }
}
const _hide = () => {}
""",
    "a.go": """\
package a
import "os"
const LIMIT = 3
type Box struct {}
// Makes it bigger, café.
func (b *Box) grow(by, twice int) int {
	var inner = 0
	if by < 1 { panic("bad size: {}\\n") }
	b.resize(true)
	return by
}
func _hide() {}
""",
    "a.rs": """\
pub const LIMIT: i32 = 3;
pub struct Box;
impl Box {
    /// Makes it bigger, café.
    #[inline]
    pub fn grow(&self, by: i32, twice: bool) -> i32 {
        fn inner() {}
        if by < 1 { panic!("bad size: {}\\n", by) }
        self.resize(true);
        return by;
    }
}
fn _hide() {}
""",
    "a.java": """\
class Box {
  static int LIMIT = 3;
  /** Makes it bigger, café. */
  public int grow(int by, boolean twice) {
    int inner = 0;
    if (by < 1) throw new Error("bad size: {}\\n");
    this.resize(true);
    return by;
  }
  private void _hide() {}
}
""",
}
SOURCES["a.js"] = SOURCES["a.ts"].replace(": number", "")


def outline(path, content):
    return ecosystem_of(path).outline(path, content)


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "BOM and CRLF"])
def test_each_language_gives_the_same_parts(path, bom, newline):
    content = (bom + SOURCES[path].replace("\n", newline)).encode()
    found = outline(path, content)
    defined = {each.name: each for each in found.definitions}
    assert {name: each.kind for name, each in defined.items()} == {
        "LIMIT": "value", "Box": "type", "grow": "function", "_hide": "function"
    }  # fmt: skip
    assert (defined["LIMIT"].public, defined["_hide"].public) == (True, False)
    assert "3" not in defined["LIMIT"].signature.replace("i32", "")
    grow = defined["grow"]
    assert (grow.qualified_name, grow.parameters, grow.doc) == (
        "Box.grow",
        ("by", "twice"),
        "Makes it bigger, café.",
    )
    assert "twice" in grow.signature and "inner" not in grow.signature
    emptied = grow.body.replaced(content, b"pass" if path == "a.py" else b"{}")
    assert "café".encode() in emptied and not {b"inner", b"shrinks", b"return"} & set(emptied.split())
    assert [each.name for each in outline(path, emptied).definitions] == list(defined)
    assert [each.text for each in found.strings] == ["bad size: {}\n"]
    assert "resize" in {each.text for each in found.names} and "grow" not in {
        each.text for each in found.names
    }
    sites = {(site.kind, site.text) for site in found.sites if grow.body.holds(site.span)}
    assert {("operator", "<"), ("number", "1"), ("returned", "by")} <= sites
    assert {kind for kind, _ in sites} >= {"condition", "boolean", "statement"}
    for site in found.sites:
        assert content[site.span.start : site.span.end].decode() == site.text
        assert content.count(b"\n", 0, site.span.start) + 1 == site.span.line


@pytest.mark.parametrize(
    ("path", "source", "signatures"),
    [
        ("a.js", "exports.add = function (a, b) { return a }", ["exports.add = function (a, b)"]),
        ("a.js", "module.exports = {add: a => a}", ["module.exports", "add: a"]),
        ("a.ts", "interface A { wide?: boolean }\nconst b = <T>c", ["interface A", "wide?: boolean", "b"]),
        ("a.go", "package a\ntype A struct {\n\tWide bool // so\n}", ["type A struct", "Wide bool"]),
        ("a.go", "package a\nfunc F(\n\ta int, // so\n) {}", ["func F(a int)"]),
        (
            "a.rs",
            "pub enum A { B(i32) }\nmacro_rules! c { () => {} }",
            ["pub enum A", "B(i32)", "macro_rules! c"],
        ),
        ("a.py", "class A:\n def __init__(self): self.b = 1", ["class A", "def A.__init__(self)", "A.b"]),
        ("p/__init__.py", "from .a import b as c", ["c"]),
    ],
)
def test_signatures(path, source, signatures):
    assert [each.signature for each in outline(path, source.encode()).definitions] == signatures


def test_rusts_test_items_are_told_from_the_product():
    tests = (
        b"#[allow(unused)]\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {}\n}",
        b"#[test]\nfn b() {}",
    )
    content = b"#[cfg(not(test))]\nfn f() {}\n%s\nfn g() {}\n%s\n" % tests
    assert tuple(content[span.start : span.end] for span in outline("a.rs", content).tests) == tests


@pytest.mark.parametrize(("path", "content"), [("a.py", b"def ("), ("a.kt", b"fun a() {}"), ("a.txt", b"")])
def test_what_cannot_be_read_has_no_outline(path, content):
    assert outline(path, content) is None


@pytest.mark.parametrize(
    ("path", "source", "rows", "assertion"),
    [
        ("a.py", "@cases('a, b', [(1, 2), 3])\ndef test(a):\n    got = a\n    assert a", ["(1, 2)", "3"], "assert a"),
        ("a.js", "it.each([[1], 3])('adds', a => { let got = a; expect(got).ok })", ["[1]", "3"], "expect(got).ok"),
        ("a.js", "t.test('adds', st => { var got = [{a: 1}]; st.equal(got); st.end() })", ["{a: 1}"], "st.equal(got);"),
        ("a.go", "package a\nfunc T() { got := []C{{1}, {2}}; if x {t.Fail()} }", ["{1}", "{2}"], "if x {t.Fail()}"),
        ("a.rs", "fn t() { let got = [(1, 2)]; assert_eq!(got, 1); }", ["(1, 2)"], "assert_eq!(got, 1);"),
    ],
)  # fmt: skip
def test_the_parts_of_a_test(path, source, rows, assertion):
    found = outline(path, source.encode())
    assert [source[span.start : span.end] for span in found.rows] == rows
    assert [source[span.start : span.end] for span in found.assertions] == [assertion]
    assert [each.text for each in found.variables] == ["got"]
    assert [(each.text, each.span.end) for each in found.titled] == [("adds", len(source))] * (
        "adds" in source
    )
