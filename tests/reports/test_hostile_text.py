"""Whatever an agent writes stays text, in every format."""

import contextlib
import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentcompat.analysis.result import analyse
from agentcompat.reports.markdown import prose
from agentcompat.reports.terminal import print_result
from tests.support.reports import ATTACKS, hostile_run, rendered
from tests.support.trials import run_of

HOSTILE = st.lists(st.sampled_from(ATTACKS) | st.text(min_size=1, max_size=3), min_size=1, max_size=6).map(
    "".join
)
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
CI_COMMAND = re.compile(r"^\s*::|##\[", re.MULTILINE)
FORGE_MARKUP = re.compile(r"[@#]\w|GH-\d|://|www\.|:\w+:")


class Markup(HTMLParser):
    """The tags and attributes of a page, and of the trials that it carries."""

    def __init__(self, page):
        super().__init__()
        self.shape, self._carried = set(), False
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.shape |= {(tag, name) for name, _ in [("", None), *attrs]}
        self._carried = ("type", "text/html") in attrs
        assert not re.match(r"\w+:(?<!data:)|//", dict(attrs).get("href", ""))

    def handle_data(self, data):
        if self._carried:
            self._carried = False
            self.shape |= Markup(data).shape


def markdown_shape(text):
    tokens = [each for block in MARKDOWN.parse(text) for each in (block, *(block.children or ()))]
    assert not [each.content for each in tokens if each.type == "text" and FORGE_MARKUP.search(each.content)]
    return [each.type for each in tokens if each.type not in ("text", "code_inline")]


def check_terminal(run):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_result(analyse(run))
    assert not CONTROL.search(printed.getvalue())
    assert not CI_COMMAND.search(printed.getvalue())


def check_tables(run, folder):
    rows = list(csv.reader(io.StringIO(rendered("csv", run, folder), newline="")))
    assert len(rows) == len(run.trials) + 1
    for cell in ";".join(";".join(row) for row in rows).split(";"):
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))
        assert not CONTROL.search(cell)
    root = ElementTree.fromstring(rendered("junit", run, folder))
    assert len(root) == len(run.trials)
    assert not CI_COMMAND.search("\n".join(root.itertext()))
    for result in json.loads(rendered("sarif", run, folder))["runs"][0]["results"]:
        message = result["message"]["text"]
        assert not CONTROL.search(message)
        assert not re.search(r"\]\(|[{}]", message.replace("{{", "").replace("}}", ""))
        assert re.fullmatch(
            r"[\w%~.-][\w%~./-]*", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        )
    assert json.loads(rendered("json", run, folder))["trials"][0]["task"] == run.trials[0].task


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hostile")


@pytest.fixture(scope="module")
def harmless(folder):
    run = hostile_run(folder, "harmless\n" * 500)
    return Markup(rendered("html", run, folder)).shape, markdown_shape(rendered("markdown", run, folder))


@settings(max_examples=40)
@given(text=HOSTILE)
@example(text="/")
@example(text="".join(ATTACKS))
@example(text=" ".join(reversed(ATTACKS)))
def test_hostile_text_is_inert_in_every_format(folder, harmless, text):
    run = hostile_run(folder, text)
    check_terminal(run)
    check_tables(run, folder)
    page, comment = rendered("html", run, folder), rendered("markdown", run, folder)
    alone = rendered("markdown", run_of(run.trials[1:2]), folder)
    assert Markup(page).shape <= harmless[0]
    shape = markdown_shape(comment)
    assert {*shape, *markdown_shape(alone)} <= set(harmless[1])
    assert all(
        shape.count(kind) == harmless[1].count(kind) for kind in ("heading_open", "strong_open", "td_open")
    )
    assert not CONTROL.search(page + comment + alone)
    assert not CI_COMMAND.search(comment + alone)


@settings(max_examples=600)
@given(st.lists(st.sampled_from([*ATTACKS, *"`` _*a.)$1-<>&"]), max_size=10).map("".join))
def test_prose_is_one_paragraph_that_loses_no_letter(text):
    assert markdown_shape(f"x {prose(text)}") == ["paragraph_open", "inline", "paragraph_close"]
    letters = iter(prose(text))
    assert all(letter in letters for letter in text if letter.isalnum())
