"""What a generated task takes away, decided from the source alone."""

import pytest

from agentcompat.authoring.generating import functions
from agentcompat.authoring.generating.copies import bundles
from agentcompat.authoring.generating.removals import removals
from agentcompat.git.start import capture
from tests.support.repos import make_repo


def tree_of(folder, files):
    return capture(str(make_repo(folder, files))).tree


GO_IMPORTS = 'import (\n\t"fmt"\n{}\t_ "embed"\n)\n'
LANGUAGES = {
    "a.py": (
        'def total(n):\n    """Café."""\n    BODY\n\n\ndef untested():\n    a = 1\n    return a\n',
        "# Twice\n    m = n + n\n    return m",
        "raise NotImplementedError",
        {"tests/test_a.py": "def test():\n    helper = total(1)\n    assert helper\n"},
    ),
    "a.ts": (
        "/** Café. */\nexport const total = (n: number): number => BODY;\n",
        "{\n  const m = n + n;\n  return m;\n}",
        '{ throw new Error("not implemented"); }',
        {"a.test.ts": "test('it', () => total(1));\n"},
    ),
    "src/lib.rs": (
        "/// Café.\npub fn total(n: u8) -> u8 BODY\n#[test]\nfn it() {\n    let m = total(1);\n    drop(m);\n}\n",
        "{\n    let m = n + n;\n    m\n}",
        "{ todo!() }",
        {},
    ),
}


@pytest.mark.parametrize("path", LANGUAGES)
@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_body_goes_and_the_signature_and_docs_stay(tmp_path, path, mark, ending):
    frame, body, stub, tests = LANGUAGES[path]

    def source(inside):
        return (mark + frame.replace("BODY", inside).replace("\n", ending)).encode()

    tree = tree_of(tmp_path, {path: source(body), **tests})
    found = functions.tested_functions(tree)
    assert [function.id for function in found] == [f"{path}::total"]
    assert functions.without_bodies(tree, found)[path].content == source(stub)


def test_go_loses_the_imports_that_only_the_body_used(tmp_path):
    def source(single, grouped, body):
        rest = "func other(url string) { fmt.Print(url) }\n"
        return f"package a\n{single}{GO_IMPORTS.format(grouped)}func (t *T) Total() string {body}\n{rest}"

    grouped = '\t"net/url" // Why\n\ts "strings"\n\t"code.example/go-yaml/v3"\n'
    body = "{\n\tfmt.Print(os.Args, yaml.A, s.B)\n\treturn url.C\n}"
    files = {"a.go": source('import "os"\n', grouped, body), "a_test.go": "package a\nvar _ = t.Total()\n"}
    tree = tree_of(tmp_path, files)
    stubbed = functions.without_bodies(tree, functions.tested_functions(tree))["a.go"]
    assert stubbed.content.decode() == source("", "", '{ panic("not implemented") }')


def test_difficulties_take_turns_and_a_hard_task_takes_related_functions(tmp_path):
    sizes = {"large": (20, "helper"), "helper": (10, "len"), "middle": (10, "len"), "small": (2, "len")}
    source = "".join(
        f"def {name}():\n" + f"    {called}()\n" * lines for name, (lines, called) in sizes.items()
    )
    tests = "large(), middle(), middle(), small(), small(), small(), vendored()"
    vendored = "def vendored():\n    a = 1\n    return a\n"
    tree = tree_of(tmp_path, {"a.py": source, "test_a.py": tests, "vendor/b.py": vendored})
    found = functions.tested_functions(tree)

    def chosen(**options):
        return [
            (each.difficulty, [one.name for one in each.functions]) for each in removals(found, **options)
        ]

    assert chosen() == [
        ("easy", ["small"]),
        ("medium", ["middle"]),
        ("hard", ["large", "helper"]),
        ("medium", ["helper"]),
    ]
    assert chosen(done={"a.py::small", "a.py::middle", "a.py::helper"}) == [("medium", ["large"])]
    assert list(removals(found))[2].prompt.startswith("Implement `large` and `helper` in `a.py`.")
    assert functions.tested_functions(tree, ["other/**"]) == []


def test_what_tests_reach_without_naming_it_comes_last(tmp_path):
    def method(name):
        return f"    def {name}(self):\n        a = 1\n        return a\n"

    source = f"class Used:\n{method('__len__')}{method('named')}class Other:\n{method('__abs__')}"
    tree = tree_of(tmp_path, {"b.py": source, "test_a.py": "len(Used().named())"})
    assert [each.name for each in functions.tested_functions(tree)] == ["Used.named", "Used.__len__"]


def test_a_bundle_is_known_by_its_strings(tmp_path):
    source = "f('first message');\nf('second message');\nf('third message');\n"
    padding = "x();" * 200
    files = {"a.js": source, "dist/a.js": source.replace("\n", padding), "other.min.js": padding}
    assert bundles(tree_of(tmp_path, files), ["a.js"]) == ["dist/a.js"]
