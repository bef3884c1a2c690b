import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.authoring.exchange.swe_bench import Instance, Prediction, is_listed, mended, read_rows
from agentcompat.common import limits
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.files import File
from agentcompat.ecosystems.python.logged_names import docstring_names
from agentcompat.ecosystems.python.slow_tests import without_slow_tests
from agentcompat.git.patches import apply_patch
from agentcompat.git.start import capture
from tests.support.exchange import prediction
from tests.support.repos import make_repo

ROWS = [prediction("modèle", "+a\r\n\u2028\n", "one"), prediction("modèle", None, "two")]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
KEYED = {row["instance_id"]: {k: v for k, v in row.items() if k != "instance_id"} for row in ROWS}


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES).encode(),
        ("\r\n" + "\r\n\r\n".join(LINES) + "\r\n \r\n").encode("utf-8-sig"),
        "\n".join(LINES).encode("utf-16"),
        json.dumps(ROWS, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(KEYED).encode(),
    ],
)
def test_every_way_of_saving_gives_the_same_records(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    rows = read_rows(tmp_path / "file")
    assert rows.are_predictions
    assert [tuple(dict(row).values()) for row in rows.validated(Prediction)] == [
        ("one", "modèle", "+a\r\n\u2028\n"),
        ("two", "modèle", ""),
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "holds no record"),
        (b"PAR1\xff\xfe", "not UTF-8"),
        (f"{LINES[0]}\n\n{LINES[1][:-1]}".encode(), "file:3: is neither JSON"),
        (
            f"{LINES[0]}\n\n".encode() + b'{"instance_id": "x"}',
            "file:3: record 2: model_name_or_path is missing",
        ),
        (json.dumps(prediction("m", "", "../up")).encode(), "cannot be a name"),
        (json.dumps(prediction("m", "", ".git")).encode(), "cannot name a folder"),
        (json.dumps(prediction("m", "\ud800")).encode(), "surrogate"),
        (b"[3]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * (limits.MIB + 1), "over 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, monkeypatch, content, said):
    monkeypatch.setattr(limits, "IMPORT_BYTES", limits.MIB)
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ConfigError, match=said):
        read_rows(tmp_path / "file").validated(Prediction)


KEYS = st.sampled_from([field.alias or name for name, field in Instance.model_fields.items()])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.binary(max_size=30) | VALUES.map(lambda value: json.dumps(value).encode()))
def test_any_file_gives_records_or_a_message(tmp_path_factory, content):
    file = tmp_path_factory.getbasetemp() / "fuzzed.json"
    file.write_bytes(content)
    with suppress(ConfigError):
        assert all("/" not in row.instance_id for row in read_rows(file).validated(Instance))


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("tests/a.py::test_x[a b]", "tests/a.py::test_x[a", True),
        ("shop.tests.Cart.test_x", "test_x (shop.tests.Cart)", True),
        ("shop.tests.Cart.test_x", "test_x (shop.tests.Cart.test_x)", True),
        ("tests/a.py::test_x", "test_x", True),
        ("tests/a.py", "tests/a.py::test_x", True),
        ("tests/a.py::test_xy", "tests/a.py::test_x", False),
        ("shop.tests.Till.test_x", "test_x (shop.tests.Cart)", False),
    ],
)
def test_ids_are_matched_as_each_runner_logs_them(ours, theirs, same):
    assert is_listed(ours, [theirs]) is same


@pytest.mark.parametrize(
    "spoil",
    [
        lambda patch: patch.rstrip() + b"\n",
        lambda patch: patch.replace(b" one", b" other"),
        lambda patch: (
            b"diff --git a/p b/p\nnew file mode 100644\nBinary files /dev/null and b/p differ\n" + patch
        ),
    ],
    ids=["stripped", "other context", "binary stub"],
)
def test_a_prediction_applies_where_swe_bench_would_apply_it(tmp_path, spoil):
    tree = capture(str(make_repo(tmp_path, {"a": "one\ntwo\n\n\nlast\n"}))).tree
    patch = spoil(b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,4 +1,4 @@\n one\n-two\n+2\n \n \n")
    with pytest.raises(PatchError):
        apply_patch(tree, patch)
    assert apply_patch(tree, mended(patch), fuzzy=True) == {"a": File(b"one\n2\n\n\nlast\n")}


def test_a_test_is_found_by_its_docstring():
    source = b"class Add:\n    def test_sum(self):\n        '''\n        It adds.\n\n        More.'''\n"
    assert list(docstring_names("a.py", source)) == [("It adds.", "Add.test_sum")]


def test_only_slow_tests_that_no_list_needs_are_left_out():
    marks = {
        "a": "@slow",
        "b": "@pytest.mark.slow",
        "needed": "@slow",
        "c": "@slow",
        "c_too": "",
        "d": "@other",
    }
    source = "".join(f"{mark}\ndef test_{name}(): pass\n" for name, mark in marks.items())
    files = dict.fromkeys(["t.py", "unnamed.py"], File(source.encode()))

    def command(written):
        return without_slow_tests(written, files, lambda test: test.endswith("needed"))

    assert command("pytest t.py") == "pytest t.py --deselect t.py::test_a --deselect t.py::test_b"
    assert command("python t.py") == "python t.py"
