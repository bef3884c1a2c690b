"""Write a prompt that states the problem, gives what the hidden tests demand, and holds none of the fix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from agentcompat.authoring.fairness.check import Fairness, FairnessFindings
from agentcompat.authoring.fairness.demand import Demand
from agentcompat.authoring.fairness.passages import Passage, fenced, joined, sentences
from agentcompat.authoring.mining.examples import NewTest, examples, failing_tests
from agentcompat.authoring.mining.statement import Editor, Sources, telling_words
from agentcompat.common.text import inert

MOST_MESSAGES, MOST_TITLES, MOST_OUTPUT, MOST_DOC = 12, 12, 1500, 800
_FULL_ACCOUNT = 40  # telling words; a text with fewer is thin
_NAMES_ONLY_THE_PLACE = re.compile(
    r"(?i)(\[\w+\] |\S+: )*+(fix|improve|update|correct|refactor|rework|tweak|adjust|handle|better|change)"
)


@dataclass(frozen=True)
class Prompt:
    text: str
    title: str
    lacks: str | None
    """Why it is not fit to be given to an agent as it stands."""
    written_by: str | None = None
    """The agent, where one wrote it."""


def write_prompt(fairness: Fairness, sources: Sources, sha: str, fail_before: Mapping[str, str]) -> Prompt:
    """`fail_before`: what each hidden test says without the solution."""
    editor = Editor(fairness.leaks, sha)
    said = joined(editor.statement(sources))
    headline = editor.headline(sources.messages)
    tests = failing_tests(fairness.edits.tests, fail_before)
    titles = {test: title for test in tests if (title := editor.title(test.title))}
    shown: dict[NewTest, str] = {}
    if is_thin := len(telling_words(said)) < _FULL_ACCOUNT and "```" not in said:
        # A title can stand in for an example, so the tests that have none go first.
        shown = examples(sorted(tests, key=titles.__contains__), fail_before)
        shown = {test: code for test, code in shown.items() if not fairness.leaks.in_code(code)}
    hidden = [title for test, title in titles.items() if test not in shown]
    # An odd case often has no test of its own, only an assertion that says what it is.
    in_examples = "".join(shown.values())
    hidden += [editor.title(label) for test in tests for label in test.labels if label not in in_examples]
    told = list(dict.fromkeys(filter(None, hidden)))[:MOST_TITLES]
    listed = [
        title for title in told if len(telling_words(title) - telling_words(said.replace("_", " "))) > 1
    ]
    parts = [said or ("Make the behaviour below work." if shown else "Describe the change here.")]
    parts += ["For example, this should pass:", *map(fenced, shown.values())] if shown else []
    parts += [_bullets("Cases to cover:", listed)] if listed else []
    text = with_demands("\n\n".join(parts), fairness, editor)
    untold = [test for test in tests if test not in shown and titles.get(test) not in told]
    weight = len(telling_words(said))
    if shown or fairness.demands:
        is_enough = weight > 0 or (bool(shown) and not untold)
    else:
        is_enough = weight >= (5 if _NAMES_ONLY_THE_PLACE.match(said) and not listed else 2)
    lacks = objection(fairness, text) if is_enough else _too_little(said or headline)
    if is_thin and not (shown or lacks) and any(test.expects_a_layout for test in tests):
        lacks = "its one test expects an exact layout, and an example would leave nothing hidden"
    # The task is named after it, and results show that name, but agents do not see it.
    return Prompt(text, headline or next(sentences(said.partition("\n")[0])), lacks)


def with_demands(text: str, fairness: Fairness, editor: Editor) -> str:
    """Adds what the hidden tests take for granted."""
    wanted = [
        each
        for each in fairness.demands
        if each.is_entry_point or each.is_positional or not each.is_given_by(text)
    ]
    parts = [text.strip()]
    if names := [each for each in wanted if each.kind in ("name", "signature")]:
        parts.append(
            _bullets(
                "The change will be tested through these names:",
                list(_described(names, editor, fairness.edits.tests_text)),
            )
        )
    so_far = "\n".join(parts)
    if messages := [each.text for each in wanted if each.kind == "message" and not each.is_given_by(so_far)]:
        quoted = [f'"{message}"'.replace("\n", "\n  ") for message in messages[:MOST_MESSAGES]]
        parts.append(_bullets("The tests expect these exact strings:", quoted))
    outputs = [each for each in wanted if each.kind == "output" and each.essentials]
    if sum(len(each.text) for each in outputs) <= MOST_OUTPUT:
        parts += [
            f"The output recorded in {each.path} gains these lines:\n\n{fenced(each.text)}"
            for each in outputs
        ]
    return inert("\n\n".join(parts)) + "\n"


def _described(names: Sequence[Demand], editor: Editor, tests: str) -> Iterator[str]:
    """A doc comment says what a new function is for, which its name and signature do not."""
    docs = set()
    for demand in names:
        kept = [each for each in editor.reported(demand.doc) if not _repeats_a_case(each, tests)]
        while len(doc := joined(kept)) > MOST_DOC:
            kept.pop()
        below = "" if doc in docs else "".join(f"\n  {line}".rstrip(" ") for line in doc.splitlines() if line)
        docs.add(doc)
        yield f"`{demand.text}` in {demand.path}{below}"


def _repeats_a_case(passage: Passage, tests: str) -> bool:
    lines = (line.strip() for line in passage.text.split("\n") if "(" in line)
    return passage.kind == "code" and any(line in tests for line in lines)


def objection(fairness: Fairness, text: str) -> str | None:
    if helper := next((each for each in fairness.demands if each.is_private_helper), None):
        return f"its tests call the new private function `{helper.essentials[0]}`, which dictates the design"
    return _first(fairness.check(text))


def _first(findings: FairnessFindings) -> str | None:
    if findings.leaks:
        return f"its prompt gives the fix away. {findings.leaks[0]}"
    return f"its prompt is unfair: {findings.unmet[0].evidence}" if findings.unmet else None


def _bullets(heading: str, items: Sequence[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)])


def _too_little(said: str) -> str:
    return (
        f"its message says only {' '.join(said.split())[:100]!r}"
        if said
        else "its message does not state the problem"
    )
