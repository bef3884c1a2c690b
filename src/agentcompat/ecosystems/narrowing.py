"""Turn the command that runs a whole suite into one that runs just some test files."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from agentcompat.ecosystems import ecosystem_of, ecosystems
from agentcompat.ecosystems.names import named_like_a_test
from agentcompat.ecosystems.protocol import Ecosystem
from agentcompat.git.tree import parents

_PLAIN = r"[^;&|<>`()\n#]"
_SWITCH = re.compile(
    r"-[qvxs]+|-r[a-zA-Z]+|-race|-short|--(quiet|verbose|ci|silent|runInBand|strict-\w+)|-.*=.*"
)


def narrowed(
    commands: Sequence[str], files: Collection[str], collected: Collection[str] = ()
) -> tuple[str, ...]:
    """Commands that run just those of the files that are named like tests, or that a runner `collected`.

    Empty unless each file has exactly one command that is known to take file names.
    """
    shares: dict[tuple[Ecosystem, str, str], list[str]] = {}
    for test in sorted(path for path in files if path in collected or named_like_a_test(path)):
        # A runner's plugin may make a test of a file in any language.
        any_language = test in collected and len(commands) == 1
        able = [
            (ecosystem, runner)
            for ecosystem in (ecosystems() if any_language else [ecosystem_of(test)])
            for command in commands
            if (runner := _runner_for(test, ecosystem, command))
        ]
        if len(able) != 1:
            return ()
        ((ecosystem, runner),) = able
        share = shares.setdefault((ecosystem, runner["head"], runner["rest"] or ""), [])
        share.append(posixpath.relpath(f"/{test}", f"/{runner['folder'] or ''}"))
    return tuple(
        _naming(head, rest, ecosystem.runner_arguments(tests))
        for (ecosystem, head, rest), tests in shares.items()
    )


def _runner_for(test: str, ecosystem: Ecosystem, command: str) -> re.Match[str] | None:
    # Whatever comes before the runner, such as variables or a launcher, is kept.
    head = rf"(?:cd (?P<folder>[\w./-]+) && )?(?:{_PLAIN}*[ /])?(?:{ecosystem.file_runners or '(?!)'})"
    found = re.fullmatch(rf"(?P<head>{head})(?P<rest> {_PLAIN}*)?", command.strip())
    return found if found and posixpath.normpath(found["folder"] or ".") in (".", *parents(test)) else None


def _naming(head: str, rest: str, tests: Sequence[str]) -> str:
    words = re.findall(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""", rest)  # as typed, so that variables still expand
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith("-") or (before.startswith("-") and not _SWITCH.fullmatch(before))
    ]
    return " ".join(
        [head, *kept, shlex.join(f"./{path}" if path.startswith("-") else path for path in tests)]
    )
