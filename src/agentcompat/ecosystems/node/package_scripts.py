"""Take a package.json's scripts apart: which ones a line calls, and which only lint or watch."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from wcmatch import fnmatch

_LINT_SCRIPT = re.compile(r"lint|format|prettier|type(s|script|-?check)\b|check|style|spell|licen[sc]e|audit")
_LINTER = re.compile(
    r"(npx |pnpm (exec )?|yarn )?(eslint|prettier|xo|standard|semistandard|ts-standard|neostandard|biome|oxlint"
    r"|oxfmt|tslint|jshint|stylelint|dprint|knip|publint|attw|tsd|tstyche|dtslint|(vue-)?tsc .*--noEmit|eclint|evalmd"
    r"|sherif|size-limit|(npm|pnpm|yarn)(@\S+)? audit)(\s|$)"
)
_BROWSER_RUNNER = re.compile(r"\b(playwright test|cypress run|karma start|wdio)\b")
ORCHESTRATOR = re.compile(r"((npx|pnpm( exec)?|yarn|bunx) )?(nx|turbo|lerna) ")
IN_MEMBERS = re.compile(
    r"(npm|pnpm|yarn|bun) (.* )?(-r|--recursive|-F|--filter|-ws?|--workspaces?|workspaces?)\b"
)
_NEEDS_A_BROWSER = re.compile(r"playwright|cypress|karma|wdio|browser|e2e")
_WATCH = re.compile(r" --watch(All)?(=true)?(?=\s|$)|(?<=vitest) (watch|dev|--ui|-w)(?=\s|$)|(?<=mocha) -w\b")
_ONE_SCRIPT = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun)(?: -s| --silent)?(?: run(?:-script)?(?: -s| --silent)?)?|node --run) ([\w:.-]+)"
)
_SEVERAL_SCRIPTS = re.compile(r"(?:run-s|run-p|npm-run-all2?) ([^;&|()<>\n]+)")
_RUN_WITH_GLOB = re.compile(r"""\b(?:npm|pnpm|yarn|bun) run(?: -\S+)* ["']?([\w:.-]*\*[\w:.*-]*)""")
_CONCURRENTLY_SHORTHAND = re.compile(r"\b(?:npm|pnpm|yarn|bun|node):([\w@.:*/-]+)")
_PNPM_SELECTOR = re.compile(r"""\bpnpm\b[^;&|\n]*? ["']?/(\S+)/["']?(?!\S)""")
_AND = re.compile(r"""&&(?=(?:[^"']|"[^"]*"|'[^']*')*$)""")
_DEEPEST = 6


@dataclass(frozen=True)
class ScriptStep:
    script: str
    line: str
    wanted: bool

    @property
    def once(self) -> str:
        """The line, made to end by itself. A bare `vitest` does that when CI is set."""
        # What Nx calls affected depends on a branch, and in a workspace that is nothing.
        return _WATCH.sub("", self.line).replace("nx affected", "nx run-many")


def steps_of(scripts: Mapping[str, str], name: str, depth: int = 0) -> Iterator[ScriptStep]:
    """The simple commands that running a script comes to, with its `pre` and `post` scripts."""
    wanted = depth == 0 or not (_LINT_SCRIPT.search(name) or _NEEDS_A_BROWSER.search(name))
    for script in (f"pre{name}", name, f"post{name}"):
        for line in filter(None, map(str.strip, _AND.split(scripts.get(script, "")[:2000]))):
            if depth < _DEEPEST and (called := _called(scripts, line)):
                for inner in (step for each in called for step in steps_of(scripts, each, depth + 1)):
                    yield ScriptStep(inner.script, inner.line, wanted and inner.wanted)
            else:
                yield ScriptStep(
                    script, line, wanted and not (_LINTER.match(line) or _BROWSER_RUNNER.search(line))
                )


def _called(scripts: Mapping[str, str], line: str) -> list[str]:
    if one := _ONE_SCRIPT.fullmatch(line):
        return [one[1]] if one[1] in scripts else []
    return list(selected_by_pattern(scripts, line)) if _SEVERAL_SCRIPTS.match(line) else []


def selected_by_pattern(scripts: Collection[str], text: str) -> Iterator[str]:
    """The scripts that shell text calls as in `run-s check:*`, `concurrently npm:lint` or `pnpm run /^check/`."""
    return (name for selects in _selectors(text) for name in filter(selects, scripts))


@lru_cache(maxsize=4096)  # a monorepo's scripts are gone through again as each further one is found
def _selectors(text: str) -> tuple[Callable[[str], object], ...]:
    globs = [word.strip("\"'") for words in _SEVERAL_SCRIPTS.findall(text) for word in words.split()]
    globs += _CONCURRENTLY_SHORTHAND.findall(text) + _RUN_WITH_GLOB.findall(text)
    by_glob = (fnmatch.compile(glob, flags=fnmatch.BRACE | fnmatch.DOTMATCH).match for glob in globs)
    return (*by_glob, *map(_javascript_search, _PNPM_SELECTOR.findall(text)))


def _javascript_search(pattern: str) -> Callable[[str], object]:
    try:
        return re.compile(pattern).search
    except re.error:  # syntax that only JavaScript has, so it may select any script
        return bool
