"""Have one of the user's agents rewrite a prompt. It only writes: the fairness check decides what is kept."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from agentcompat.agents.attempt import attempt
from agentcompat.agents.preflight import check_machine
from agentcompat.authoring.fairness.check import Fairness
from agentcompat.authoring.fairness.edits import Edit, squeezed
from agentcompat.authoring.fairness.passages import fenced
from agentcompat.authoring.mining.prompt import Prompt, objection
from agentcompat.authoring.mining.statement import MOST_CHARACTERS, telling_words
from agentcompat.common.cache import remove
from agentcompat.common.errors import ConfigError, PatchError
from agentcompat.common.text import inert, listed
from agentcompat.config.contract import Contract
from agentcompat.config.task import Task
from agentcompat.ecosystems.scripts import text_of
from agentcompat.git.change import change_from_patch
from agentcompat.git.start import Start
from agentcompat.records.attempt import Attempt
from agentcompat.runs.budget import open_budget
from agentcompat.runs.pricing import priced
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.prepared import prepare

ANSWER = "agentcompat-issue.md"
_MOST_DIFF = 40_000  # characters, of the change and of its tests
_FEWEST_WORDS = 5
_REQUEST = """\
This repository is as it was just before the change below. Write the issue that a user would have filed to ask for \
that change, and save it as {answer} in the repository's root. Change nothing else.

A developer will get only your issue and this repository, and must then pass the tests below without seeing them.

- Say what goes wrong or is missing, and what should happen, for every behaviour that the new tests check.
- Say nothing of how the change was made: no code from it, no internal names, no steps to take.
- One or two short examples help. Do not copy all of the tests' cases.
- Leave out links, ticket numbers and commit ids.
{demands}
What is known of it so far:

{draft}

The change:

{code}

Its tests:

{tests}
"""


class PromptWriter:
    def __init__(
        self, contract: Contract, name: str, max_cost: float | None, notice: Callable[[str], None]
    ) -> None:
        """Raises for whatever would stop the agent, before anything is mined."""
        if name not in contract.agents:
            known = listed(contract.agents, 12) or "none"
            raise ConfigError(f"--writer: the contract declares no agent {name!r} (it has {known})")
        self.agent, self._prices, self._notice = contract.agents[name], contract.settings.prices, notice
        self._evidence = contract.store / "writer"
        self._budget = None if max_cost is None else open_budget(max_cost, [self.agent], self._prices)
        check_machine(self.agent)
        self._has_stopped = False
        self.costs: list[float | None] = []
        """Of each time that it ran."""

    def rewritten(self, draft: Prompt, fairness: Fairness, task: Task, sandbox: Sandbox) -> Prompt:
        """The draft itself, unless the agent's text passes."""
        if self._budget and not self._budget.admits(self.agent.name, Counter()):
            self._stop(f"${self._budget.spent:.2f} was spent, and --max-cost is ${self._budget.limit:.2f}")
        if self._has_stopped or any(
            each.is_private_helper or not each.essentials for each in fairness.demands
        ):
            return draft  # no wording could mend those
        start = fairness.edits.start
        evidence = self._evidence / (fairness.source_commit or start.commit)[:12]
        remove(evidence)
        # It only reads, so nothing is installed or started for it.
        bare = Task(
            name="writer", repo=task.repo, image=task.image, limits=task.limits, withheld=task.withheld
        )
        made = attempt(prepare(bare, start, sandbox), self.agent, evidence, _request(draft, fairness))
        made = priced(made, self._prices, self.agent.settings.model)
        self._account_for(made)
        text = _answer(made, start)
        if fault := (f"it failed: {made.message}" if made.failure else _fault(text, fairness)):
            self._notice(
                f"The text of {self.agent.name} is not kept, since {fault}. Its output is in {evidence}"
            )
            return draft
        author = self.agent.name + (f" ({made.model})" if made.model else "")
        return replace(draft, text=text, lacks=None, written_by=author)

    def _account_for(self, made: Attempt) -> None:
        self.costs.append(made.usage.cost_usd)
        if self._budget and not self._budget.charge(self.agent.name, made):
            self._stop(f"--max-cost cannot price it; add {made.model or 'its model'} to `prices`")
        elif made.failure == "INFRA_ERROR":
            self._stop("the fault is not of this one task")

    def _stop(self, reason: str) -> None:
        if not self._has_stopped:
            self._notice(f"{self.agent.name} writes no more prompts: {reason}.")
        self._has_stopped = True


def _request(draft: Prompt, fairness: Fairness) -> str:
    wanted = "".join(
        f"  - {', '.join(map(repr, each.essentials))}, as in: {each.text}\n" for each in fairness.demands
    )
    return _REQUEST.format(
        answer=ANSWER,
        demands=wanted and f"- The tests cannot pass without these, so give each exactly:\n{wanted}",
        draft=fenced(draft.text.strip() + "\n"),
        code=_diff(fairness.edits.code),
        tests=_diff(fairness.edits.tests),
    )


def _diff(edits: Iterable[Edit]) -> str:
    lines = (
        line
        for edit in edits
        if edit.is_text
        for line in difflib.unified_diff(
            edit.old_text.split("\n"), edit.text.split("\n"), edit.path, edit.path, n=8, lineterm=""
        )
    )
    text = "\n".join(lines)
    return fenced(text if len(text) <= _MOST_DIFF else f"{text[:_MOST_DIFF]}\n[the rest is left out]")


def _answer(made: Attempt, start: Start) -> str:
    try:
        written = change_from_patch(start, made.patch.read_bytes() if made.patch else b"")
    except PatchError:
        return ""
    text = text_of(written.after, ANSWER) if ANSWER in written.paths else ""
    return inert(text.replace("\r\n", "\n").strip()) + "\n"


def _fault(text: str, fairness: Fairness) -> str | None:
    if len(telling_words(text)) < _FEWEST_WORDS:
        return f"{ANSWER} is missing or says too little"
    if len(text) > 2 * MOST_CHARACTERS:
        return f"it is longer than {2 * MOST_CHARACTERS:,} characters"
    cases = [
        squeezed(edit.at(span))
        for edit in fairness.edits.tests
        for span in (*edit.outline.rows, *edit.outline.assertions)
        if edit.is_new(span)
    ]
    if cases and all(case in squeezed(text) for case in cases):
        return "it copies every hidden case"
    return objection(fairness, text)
