"""Turn the command that runs a whole suite into one that runs just the hidden tests."""

import re
import shlex
from collections.abc import Collection, Sequence

from agentcompat.judge.protection import names

# Whatever comes before the runner, such as variables or `uv run`, is kept.
_RUNNER = re.compile(
    r"(?P<head>(?:.*?[\s/])?(?P<name>pytest|jest|vitest run|node --test|go test))(?P<rest>\s.*)?"
)
_LANGUAGES = {"pytest": ".py", "go test": ".go"}
_SWITCH = re.compile(
    r"-[qvxs]+|-r[a-zA-Z]+|-race|-short|--(quiet|verbose|ci|silent|runInBand|strict-\w+)|-.*=.*"
)


def narrowed(commands: Sequence[str], hidden: Collection[str]) -> tuple[str, ...]:
    """Empty unless each hidden test has a plain command that is known to take file names."""
    tests = sorted(path for path in hidden if names.named_like_a_test(path))
    chosen: dict[str, str] = {}
    for command in commands:
        found = None if re.search(r"[;&|<>`()\n#]", command) else _RUNNER.fullmatch(command.strip())
        if found:
            language = _LANGUAGES.get(found["name"], ".js")
            if language in chosen:
                return ()  # nothing tells which of the two would run them
            own = [path for path in tests if names.language(path) == language]
            chosen[language] = (own and _naming(found["head"], found["rest"] or "", own)) or ""
    if not all(chosen.get(names.language(path) or "") for path in tests):
        return ()
    return tuple(filter(None, chosen.values()))


def _naming(head: str, rest: str, tests: list[str]) -> str:
    words = re.findall(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""", rest)  # as typed, so that variables still expand
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith("-") or (before.startswith("-") and not _SWITCH.fullmatch(before))
    ]
    if head.endswith("go test"):
        tests = sorted({f"./{names.folder_of(path)}".rstrip("/") for path in tests})
    return " ".join(
        [head, *kept, shlex.join(f"./{path}" if path.startswith("-") else path for path in tests)]
    )
