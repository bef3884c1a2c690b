"""Turn the command that runs a whole suite into one that runs just the hidden tests."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from agentcompat.judge.protection import names

# Whatever comes before the runner, such as variables or `uv run`, is kept.
_PLAIN = r"[^;&|<>`()\n#]"
_RUNNER = re.compile(
    rf"(?P<head>(?:cd (?P<folder>[\w./-]+) && )?(?:{_PLAIN}*[ /])?(?P<name>pytest|jest|vitest run|node --test|go test))"
    rf"(?P<rest> {_PLAIN}*)?"
)
_LANGUAGES = {"pytest": ".py", "go test": ".go"}
_SWITCH = re.compile(
    r"-[qvxs]+|-r[a-zA-Z]+|-race|-short|--(quiet|verbose|ci|silent|runInBand|strict-\w+)|-.*=.*"
)


def narrowed(commands: Sequence[str], hidden: Collection[str]) -> tuple[str, ...]:
    """Empty unless each hidden test has a plain command that is known to take file names."""
    runners = [found for command in commands if (found := _RUNNER.fullmatch(command.strip()))]
    shares: dict[re.Match[str], list[str]] = {}
    for test in sorted(filter(names.named_like_a_test, hidden)):
        able = [runner for runner in runners if _is_for(runner, test)]
        if len(able) != 1:
            return ()
        shares.setdefault(able[0], []).append(posixpath.relpath(f"/{test}", f"/{able[0]['folder'] or ''}"))
    return tuple(_naming(runner["head"], runner["rest"] or "", tests) for runner, tests in shares.items())


def _is_for(runner: re.Match[str], test: str) -> bool:
    inside = posixpath.normpath(runner["folder"] or ".") in (".", *names.folders_of(test))
    return inside and names.language(test) == _LANGUAGES.get(runner["name"], ".js")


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
