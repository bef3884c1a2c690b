"""Tell a command that could not start from one whose tests failed."""

import re

from agentcompat.judge.runners.tally import Tally

_TAIL_CHARACTERS = 8000
_MISSING_PROGRAM = re.compile(
    r"^.{0,300}: (?:(?:command )?not found|Permission denied|No such file or directory|Exec format error)$",
    re.M,
)
_MAKE_COULD_NOT_RUN = re.compile(r"^g?make\S*: \*\*\* .* Error 12[67]$", re.M)
_REFUSALS = re.compile(
    "|".join(
        rf"^{pattern}.*"
        for pattern in (
            r"\S*python[\d.]*: (?:No module named \w+$|can't open file)",
            r"ModuleNotFoundError: No module named '_?pytest'",
            r"(?:ERROR: usage: .*\n|\S*python\S* -m (?:pytest|unittest): error: )",
            r"ERROR: (?:file (?:or directory )?not found|not found:|Missing required plugins|Wrong expression)",
            r"ImportError: (?:Start directory is not importable|Error importing plugin)",
            r"error: Failed to spawn",
            r"\S*sh: (?:(?:line )?\d+: )?(?:cd: |[Ss]yntax error|cannot open|Can't open|-c: line \d+: syntax)",
            r"g?make\S*: \*\*\* (?:No rule to make target '[^']*'\.|No targets|.*No such file or directory\.)",
            r"npm (?:error|ERR!) (?:[Mm]issing script|enoent|could not determine|npx canceled|request to)",
            r" ?ERR_PNPM_NO_(?:SCRIPT|IMPORTER)",
            r"error Command \S+ not found",
            r"\S*node: (?:bad option|.* is not allowed in NODE_OPTIONS)",
            r"Could not find '",
            r"Error: Cannot find module '[^']*node_modules/",
            r"(?:● )?Unrecognized CLI Parameter",
            r"CACError: Unknown option",
            r"go(?: \w+)?: (?:unknown command|cannot find main module|go\.mod file not found)",
            r"pattern \S+: directory prefix \S+ does not contain main module",
            r"flag provided but not defined.*\nusage: go ",
            r"error: (?:could not find `Cargo\.toml`|no such (?:sub)?command|rustup could)",
            r"error: unexpected argument.*(?=(?:\n.*){1,8}Usage: cargo)",
        )
    ),
    re.M,
)


def why_not_started(exit_code: int | None, stderr: str, tally: Tally) -> str | None:
    if not exit_code or any(case.status in ("failed", "error") for case in tally.cases.values()):
        return None
    tail = stderr[-_TAIL_CHARACTERS:]
    if exit_code in (126, 127) or _MAKE_COULD_NOT_RUN.search(tail):
        missing: list[str] = _MISSING_PROGRAM.findall(tail)
        return missing[-1] if missing else "a program is missing or cannot be run"
    refusal = None if tally.cases or tally.load_errors else _REFUSALS.search(tail)
    return refusal[0].strip() if refusal else None
