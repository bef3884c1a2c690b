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
_TOP_MODULE = re.compile(r"((?:src/|lib/)?(\w+))(\.pyc?|/.*)")
_RUNNER_MODULES = frozenset(("pytest", "_pytest", "pytest_cov", "pluggy", "xdist", "unittest", "doctest"))
_TOOL_MODULES = frozenset(
    ("coverage", "compileall", "py_compile", "mypy", "ruff", "flake8", "pylint", "black")
)
_JS_SETTINGS = (
    "package.json",
    *(
        f"{tool}.config.{kind}"
        for tool in ("jest", "vitest", "vite")
        for kind in ("js", "mjs", "cjs", "ts", "mts", "json")
    ),
)
_EXPECTED_OUTPUT = frozenset(("expected", "golden", "snapshot", "fixture", "fixtures", "testdata"))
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
    if _shadows_a_tool(path, start, patched, scripts) or _shadows_a_make_target(path, start, scripts):
        return True
    if name == "go.mod" and path not in start:  # `./...` stops at a module of its own
        folder = path.removesuffix(name)
        return bool(folder) and any(
            old.startswith(folder) and old.endswith("_test.go") for old in start.paths()
        )
    if name == ".npmrc":
        before, after = (
            [found[0] for found in _NPM_HOOK.finditer(text_of(tree, path))] for tree in (start, patched)
        )
        return before != after
    if name.startswith("vite.config."):
        return any(re.search(r"\btest\s*:|\btest['\"]\s*:", text_of(tree, path)) for tree in (start, patched))
    return _configures_a_program(name, scripts) or _is_loaded_first(path, start, scripts)


def _shadows_a_tool(path: str, start: Tree, patched: Tree, scripts: Scripts) -> bool:
    found = _TOP_MODULE.fullmatch(path)
    if not found or found[2] not in _RUNNER_MODULES | (_TOOL_MODULES & scripts.programs):
        return False
    module = found[1]
    if f"{module}/__init__.py" in start or f"{module}.py" in start:
        return False  # the repository is that very project
    return not found[3].startswith("/") or any(
        f"{module}/__{name}__.py" in patched for name in ("init", "main")
    )


def _shadows_a_make_target(path: str, start: Tree, scripts: Scripts) -> bool:
    """Unless `test` is declared phony, a file of that name leaves make with nothing to do."""
    top = path.partition("/")[0]
    if "make" not in scripts.programs or top not in (names.TEST_WORDS | names.CHECK_WORDS) & scripts.words:
        return False
    makefile = "".join(text_of(start, name) for name in TASK_RUNNERS["make"])
    if not re.search(rf"(?m)^{top}\s*:", makefile) or re.search(rf"\.PHONY\s*:.*\b{top}\b", makefile):
        return False
    return not any(other.partition("/")[0] == top for other in start.paths())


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
        is_settings = path.endswith((".ini", ".cfg", ".toml")) and named & {
            "test",
            "tests",
            "pytest",
            "coverage",
        }
        return bool(
            is_settings or named & _EXPECTED_OUTPUT or path.endswith(".expected")
        ) and scripts.mentions(path)
    if names.language(path) != ".js" or not named & {"setup", "env", "environment", "reporter", "globals"}:
        return False
    if scripts.words & {"--require", "--import", "-r"} and scripts.mentions(path) and "setup" in named:
        return True
    settings = (
        f"{folder}{name}"
        for folder in ("", *(f"{folder}/" for folder in names.folders_of(path)))
        for name in _JS_SETTINGS
    )
    return any(
        names.stem(path) in loaded for file in settings for loaded in _LOADED.findall(text_of(start, file))
    )
