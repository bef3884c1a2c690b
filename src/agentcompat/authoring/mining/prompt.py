"""Write a prompt from what a change's authors said of it, without the answer or a way to find it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agentcompat.authoring.mining import kinds
from agentcompat.authoring.mining.candidates import Candidate, added_lines
from agentcompat.authoring.mining.interface import new_messages, new_names
from agentcompat.common.text import inert

MOST_CHARACTERS = 6000  # of each message, issue or changelog
_TELLING_LINE = 20  # characters; a shorter line of the solution could be anyone's

_ADDRESS = r"https?://[^\s)>\]]*[^\s)>\].,;:]"
_FORGE_ADDRESS = (
    rf"(?=[^\s)>\]]{{0,300}}?(?:/(?:pulls?|pull-requests|merge_requests|commits?|compare|issues|blob|tree|discussions|c)/"
    rf"|\.(?:patch|diff)\b|\b[0-9a-f]{{12,}}|//(?:www\.)?github\.com/)){_ADDRESS}"
)
_SHA = r"\b(?=[0-9a-f]{0,63}\d)(?=[0-9a-f]{0,63}[a-f])[0-9a-f]{7,64}\b"
_NUMBER = r"(?:\b[\w.-]{1,100}/[\w.-]{1,100})?(?<![&])[#!]\d+\b|\b(?i:gh|pr)[- ]\d+\b"
_ROLE = r"[:{](?:issue|pr|gh|commit|user)[:}]`[^`]*`"
_SPHINX_MARKUP = re.compile(r"[:{](?:func|class|meth|attr|mod|exc|data|obj|ref|doc)[:}](?=`)")
_MARK = "\0"
_CLOSES = r"(?:clos|fix|resolv|address)(?:e[sd]?|ing)?|refs?|references|see(?: also)?|related(?: to)?|cf\.?"
_POINTER = rf"(?i:\b(?:(?:{_CLOSES}|issues?|PR|pull request|commit|discussion):? ){{1,3}})?{_MARK}"
_CODE = re.compile(r"^[^`]*(= |\w[(\[]|[{;]$)[^`]*$")
_BOILERPLATE = re.compile(
    r"""(?mx) ^[ \t]*(
        [\w-]+-(?i:by|id|on|url|to|link): .* | (?i:cc|fixes|closes|refs|bug): \s* \S* | \(cherry\ picked\ from .*
      | Merge\ (pull\ request\ [#!]\d+\ from|(remote-tracking\ )?branch(es)?\ |tag\ |commit\ |\S+\ into\ |'|remote) .*
      | Merged\ in\ .* | See\ merge\ request .* | Squashed\ commit\ of .* | (Author|Date):\ .*
      | \#?\ ?Conflicts:(\n\#?\t.*)* | [-*]\ \[[ xX]\] .* | -{3,} | (fixup|squash)!\ .*
    )$"""
)
_DIFF = re.compile(
    r"(?m)^[ \t]*(diff --git |--- \S.*\n[ \t]*\+\+\+ |@@ -\d).*(\n([ \t+\\@-].*|(index|new file|deleted) .*))*"
)
_FENCED = re.compile(r"(?ms)^[ \t]*(```|~~~)[ \t]*(\w*).*?(^[ \t]*\1|\Z)")
_FILLER = frozenset(
    """a add added adds address addressed adjust again all also an and another apply as at be better bug bugfix bugs
    by case cases change changed changes chore ci clean cleanup code comment comments commit correct edge error
    failing feat feature feedback few file files final fix fixed fixes fixing fixup for from further hotfix i implement
    improve improved improvement improvements in initial is issue issues it lint little make merge minor misc more
    new nit nits now of on oops pass patch pr problem progress quick refactor regression remove request review reviewer
    small some stuff suggestion suggestions test tests that the thing things this tmp to try tweak tweaks typo up
    update updated updates various we wip with work working works""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Prompt:
    text: str
    title: str
    lacks: str | None
    """Why it is not fit to be given to an agent as it stands."""


def write_prompt(candidate: Candidate, sources: Sequence[str]) -> Prompt:
    """`sources`: commit messages, then the titles and bodies of issues and pull requests."""
    whole, solution, tests = candidate.whole, candidate.solution, candidate.task.hidden_tests
    names = new_names(whole, solution, tests)
    answer = {
        line
        for path in filter(kinds.is_code, solution.paths)
        for line in added_lines(solution, path)
        if len(line) >= _TELLING_LINE and _CODE.search(line)
    }
    entries = [_entry(added_lines(whole, path)) for path in whole.paths if kinds.is_changelog(path)]
    cleaned = (without_the_answer(source, answer, candidate.commit.sha) for source in (*sources, *entries))
    paragraphs: dict[str, str] = {}
    for paragraph in (each for text in cleaned for each in text.split("\n\n") if each.strip()):
        paragraphs.setdefault(_key(paragraph), paragraph)  # a merge and its commit often say the same
    said = "\n\n".join(paragraphs.values())
    parts = [said or "Describe the change here."]
    if names:
        parts.append(_bullets("The change will be tested through these names:", names))
    if messages := new_messages(whole, solution, tests):
        parts.append(_bullets("The tests expect these exact strings:", [f'"{text}"' for text in messages]))
    return Prompt(inert("\n\n".join(parts)) + "\n", said.partition("\n")[0], _lack(said, bool(names)))


def without_the_answer(text: str, answer: Collection[str], sha: str) -> str:
    """`answer`: the lines that the solution adds."""
    text = text[: MOST_CHARACTERS * 4].replace("\r\n", "\n").replace(_MARK, "")
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", text)

    def gives_it_away(block: re.Match[str]) -> bool:
        return block[2] in ("diff", "patch", "suggestion") or any(line in block[0] for line in answer)

    text = _FENCED.sub(lambda block: "" if gives_it_away(block) else block[0], text)
    text = _BOILERPLATE.sub("", _DIFF.sub("", text))
    for line in answer:
        text = text.replace(f"`{line}`", _MARK).replace(line, _MARK)
    text = re.sub(rf"\[([^][\n]*)\]\({_FORGE_ADDRESS}\)", r"\1", text)
    text = re.sub(rf"{_FORGE_ADDRESS}|{_ROLE}|(?i:{_SHA}|{sha[:7]}[0-9a-f]*)|{_NUMBER}", _MARK, text)
    text = _SPHINX_MARKUP.sub("", text)
    text = "\n".join(_without_marks(line) if _MARK in line else line.rstrip() for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", text).strip()[:MOST_CHARACTERS]


def _without_marks(line: str) -> str:
    """A reference that stands apart goes without a trace. Within a sentence, the gap is shown."""
    line = re.sub(rf"`+{_MARK}`+|<{_MARK}>", _MARK, line)
    line = re.sub(rf"{_MARK}(?:(?:,| and|, and)? {_POINTER})+", _MARK, line)
    line = re.sub(rf" ?[(\[]{_POINTER}[)\]]|[,;] {_POINTER}(?=\.?\s*$|\. )", "", line)
    line = re.sub(rf"(?:^|(?<=\.) +)[-* ]*{_POINTER}(?:[.:]|\s*$)| (?i:{_CLOSES}):? {_MARK}\.?\s*$", "", line)
    return line.replace(_MARK, "[removed]").strip()


def _entry(lines: list[str]) -> str:
    """A changelog's new entries, without its headings. Many at once are a release's, and not this change's."""
    text = "\n".join(
        line
        for line in lines
        if not re.match(r"#|\[.*\]: |[-=~^]{3,}$|\.\. |(?i:version |unreleased|released)", line)
    )
    entries = [" ".join(entry.split()) for entry in re.split(r"(?m)^[-*] +", text) if entry.strip()]
    return "\n\n".join(entries) if len(entries) <= 5 else ""


def _key(paragraph: str) -> str:
    return " ".join(re.findall(r"\w+|```", paragraph.lower()))


def _bullets(heading: str, items: Sequence[str]) -> str:
    return "\n".join([heading, *(f"- {item}" for item in items)])


def _lack(said: str, has_names: bool) -> str | None:
    telling = {word for word in re.findall(r"[^\W\d]\w*", said.lower()) if word not in _FILLER}
    # Chinese and Japanese put no spaces between words.
    weight = len(telling) + len(re.findall("[\u3040-\u30ff\u4e00-\u9fff]", said)) // 4
    if weight >= (1 if has_names else 2):
        return None
    return (
        f"its message says only {' '.join(said.split())[:100]!r}"
        if said
        else "its message says nothing of the change"
    )
