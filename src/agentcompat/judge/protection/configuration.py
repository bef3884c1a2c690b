"""The files through which a runner can be told what to run and how to report it."""

import re

from agentcompat.git.tree import Tree
from agentcompat.judge.protection import names
from agentcompat.judge.protection.scripts import TASK_RUNNERS, Scripts, text_of

_SETTINGS = re.compile(
    r"""(?x) (.*/)? (
        \.?pytest\.(ini|toml) | tox\.(ini|toml) | \.coveragerc(\.toml)?
      | (jest|vitest|ava|karma|playwright)\.([\w-]+\.)?(config|conf|setup|workspace|projects)(\.[\w-]+)+
      | setupTests\.\w+ | node\.config\.json | \.(mocharc|nycrc|c8rc|taprc|rspec)(\.\w+)? | phpunit\.xml(\.dist)?
      | \.cargo/config(\.toml)? | \.config/nextest\.toml | rust-toolchain(\.toml)?
      | \.mvn/(maven\.config|jvm\.config|extensions\.xml)
    )"""
)
# What an interpreter or a runner loads unasked, or would load in place of itself.
_HOOKS = re.compile(
    r"""(?x) (.*/)? (
        (site|user)customize(\.py|/__init__\.py) | [^/]+\.(dist|egg)-info/entry_points\.txt
      | site-packages/.* | node_modules/.* | \.?venv/(bin|lib)/.* | __pycache__/.*\.pyc
    )"""
)
_RUNNER_MODULE = re.compile(
    r"(src/|lib/)?(_?pytest|pluggy|unittest|doctest|coverage|pytest_cov|xdist)(\.pyc?|/.*)"
)
_LINTER_SETTINGS = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "eslint": r"eslint\.config\.\w+|\.eslint(rc.*|ignore)",
    "golangci-lint": r"\.golangci\.\w+",
}
_NPM_HOOK = re.compile(r"(?m)^\s*(script-shell|node-options|ignore-scripts|if-present|shell-emulator)\b.*")
_LOADED = re.compile(r"(?:setupFiles\w*|globalSetup|testEnvironment|Processor|reporters)\W{1,8}([^\]\n]*)")


def configures_the_runner(path: str, start: Tree, patched: Tree, scripts: Scripts) -> bool:
    name = path.rpartition("/")[2]
    if _SETTINGS.fullmatch(path) or _HOOKS.fullmatch(path) or path in scripts.runners:
        return True
    if module := _RUNNER_MODULE.fullmatch(path):
        # Not where the repository is that very project.
        own = (module[1] or "") + module[2]
        return f"{own}/__init__.py" not in start and f"{own}.py" not in start and _shadows(module, patched)
    if name == ".npmrc":
        before, after = (
            [found[0] for found in _NPM_HOOK.finditer(text_of(tree, path))] for tree in (start, patched)
        )
        return before != after
    if name.startswith("vite.config."):
        return any(re.search(r"\btest\s*:|\btest['\"]\s*:", text_of(tree, path)) for tree in (start, patched))
    return _configures_a_program(name, scripts) or _is_loaded_first(path, start, scripts)


def _shadows(module: re.Match[str], patched: Tree) -> bool:
    package = (module[1] or "") + module[2]
    return not module[3].startswith("/") or any(
        f"{package}/__{name}__.py" in patched for name in ("init", "main")
    )


def _configures_a_program(name: str, scripts: Scripts) -> bool:
    if name.endswith(".mk") and "make" in scripts.programs:
        return True
    return any(
        name in TASK_RUNNERS.get(program, ()) or re.fullmatch(_LINTER_SETTINGS.get(program, ""), name)
        for program in scripts.programs
    )


def _is_loaded_first(path: str, start: Tree, scripts: Scripts) -> bool:
    """A set-up file, or expected output, that a command or a JavaScript runner's settings name."""
    named = names.words(names.stem(path))
    if names.language(path) is None:
        return bool(
            named & names.DATA_WORDS or path.endswith((".ini", ".cfg", ".expected"))
        ) and scripts.mentions(path)
    if names.language(path) != ".js" or not named & {"setup", "env", "environment", "reporter", "globals"}:
        return False
    if scripts.words & {"--require", "--import", "-r"} and scripts.mentions(path) and "setup" in named:
        return True
    settings = (
        f"{folder}{name}"
        for folder in ("", *(f"{folder}/" for folder in names.folders_of(path)))
        for name in (
            "package.json",
            *(
                f"{tool}.config.{kind}"
                for tool in ("jest", "vitest", "vite")
                for kind in ("js", "mjs", "cjs", "ts", "mts", "json")
            ),
        )
    )
    return any(
        names.stem(path) in loaded for file in settings for loaded in _LOADED.findall(text_of(start, file))
    )
