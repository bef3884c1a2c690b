"""Tell a command that could not start from one whose tests failed."""

import re

from agentcompat.ecosystems import ecosystems, is_test_command
from agentcompat.ecosystems.names import TEST_WORDS, stem, words
from agentcompat.ecosystems.recorder import Recorder

_TAIL_CHARACTERS = 8000
_MISSING_PROGRAM = re.compile(
    r"^.{0,300}: (?:(?:command )?not found|Permission denied|No such file or directory|Exec format error)$",
    re.M,
)
_MAKE_COULD_NOT_RUN = re.compile(r"^g?make\S*: \*\*\* .* Error 12[67]$", re.M)
_MISSING = re.compile(
    r"""(?:can't open file '|cannot open |Can't open )(?P<script>[^':]+)|No module named (?P<module>\w+)$"""
    r"|(?P<program>\S+): (?:(?:command )?not found|Permission denied|No such file or directory)$"
)
_INSTALLED = re.compile(r"(node_modules|venv|vendor)/")
_REFUSALS = re.compile(
    "|".join(rf"^{pattern}.*" for each in ecosystems() for pattern in each.start_errors), re.M
)


def why_not_started(exit_code: int | None, stderr: str, recorder: Recorder) -> str | None:
    if not exit_code or any(case.failed for case in recorder.cases.values()):
        return None
    tail = stderr[-_TAIL_CHARACTERS:]
    if exit_code in (126, 127) or _MAKE_COULD_NOT_RUN.search(tail):
        missing: list[str] = _MISSING_PROGRAM.findall(tail)
        return missing[-1] if missing else "a program is missing or cannot be run"
    if recorder.cases or recorder.load_errors:
        return None
    return recorder.refusal or (found[0].strip() if (found := _REFUSALS.search(tail)) else None)


def missing_product(reason: str) -> tuple[str, bool] | None:
    """The missing program or module, and whether it was looked up on PATH.

    None if it is a tool or a test, and so no part of the product.
    """
    if not (found := _MISSING.search(reason)):
        return None
    missing = found["script"] or found["module"] or found["program"]
    tools = {name for each in ecosystems() for name in (*each.shims, *each.launchers, *each.task_files)}
    is_tool = missing in tools or any(is_test_command(f"{missing}{verb}") for verb in ("", " test"))
    if is_tool or _INSTALLED.search(missing) or words(stem(missing)) & {*TEST_WORDS, "check"}:
        return None
    return missing, bool(found["program"]) and "/" not in missing
