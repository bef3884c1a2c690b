"""Follow a step through `uv run` and its like, into tox's or nox's settings."""

import ast
import re
from collections.abc import Iterator, Sequence

from agentcompat.common.loose_json import LooseJson
from agentcompat.ecosystems import is_test_command
from agentcompat.ecosystems.dependency import UnreadableError
from agentcompat.ecosystems.documents import load_ini
from agentcompat.ecosystems.procedures import JobStep, values_of
from agentcompat.ecosystems.python.source import parse

INTERPRETER = re.compile(r"(python|pypy)[\d.]*|\$\{?PYTHON\w*\}?")

_MANAGERS = ("uv", "poetry", "pdm", "pipenv", "hatch", "pipx", "rye")
_OPTIONS_WITH_VALUES = (
    *(
        "--python",
        "-p",
        "--with",
        "--with-requirements",
        "--with-editable",
        "--from",
        "--group",
        "--only-group",
    ),
    *("--no-group", "--extra", "--package", "--project", "--directory", "--resolution", "--env-file"),
)
_CONDITION = re.compile(r"([\w{},!.-]+): +(.*)")
_UNRELEASED = re.compile(r"main|master|latest|dev|nightly|pre|min|old|low")
_RECENT_PYTHON = re.compile(r"3\.?1[1-9]")


def python_steps(step: JobStep) -> Iterator[JobStep]:
    words = step.words
    if step.program == "uvx" or (step.program in _MANAGERS and words[1:2] == ("run",)):
        yield from _launched(step, words[1 if step.program == "uvx" else 2 :])
    elif INTERPRETER.fullmatch(step.program) and words[1:3] in (("-m", "tox"), ("-m", "nox"), ("-m", "pip")):
        yield step.calling(*words[2:])
    elif step.program == "tox":
        yield from _tox_steps(step)
    elif step.program == "nox":
        yield from _nox_steps(step)


def _launched(step: JobStep, words: Sequence[str]) -> Iterator[JobStep]:
    start = 0
    while start < len(words) and words[start].startswith("-") and words[start] != "-m":
        start += 2 if words[start] in _OPTIONS_WITH_VALUES else 1
    if command := words[start:]:
        yield step.calling("uv", "sync", *words[:start])
        inner = step.calling(*(("python", *command) if command[0] == "-m" else command))
        folders = values_of(words[:start], "--directory")
        yield JobStep(step.folder.at(folders[0]), inner.words, inner.env, step) if folders else inner


def _tox_steps(step: JobStep) -> Iterator[JobStep]:
    name = next(iter(values_of(step.words, "-e")), step.env.get("TOXENV", ""))
    settings = _tox_ini(step, name) or _tox_toml(step, name)
    if not settings:
        return
    extras, groups = ",".join(_lines(settings["extras"])), _lines(settings["dependency_groups"])
    listed = [word for line in _lines(settings["deps"]) for word in _requirement_words(line)]
    yield step.calling("pip", "install", f".[{extras}]", *listed, *(f"--group={group}" for group in groups))
    variables = settings["set_env"] or settings["setenv"]
    pairs = [f"{key}={variables[key].text}" for key in variables.fields] or _plain_lines(variables)
    env = {
        key.strip(): _substituted(value.strip()) for key, _, value in (pair.partition("=") for pair in pairs)
    }
    caller = step.calling(*step.words, env=env)
    folder = step.folder.at(_substituted(settings["change_dir"].text or settings["changedir"].text))
    for commands in (settings["commands_pre"], settings["commands"]):
        for line in _plain_lines(commands):
            yield from caller.running(_substituted(line.lstrip("-! ")), folder)
        for command in commands.children:
            # A table among the words stands for `posargs`, and gives its default.
            words = [each.text for part in command.children for each in part["default"].children or [part]]
            if any(words):
                yield JobStep(folder, tuple(_substituted(word) for word in words if word), caller.env, step)


def _tox_ini(step: JobStep, name: str) -> LooseJson:
    embedded = step.folder.manifest("pyproject.toml")["tool"]["tox"]["legacy_tox_ini"].text
    try:
        parser = load_ini(step.folder.text("tox.ini") or embedded or step.folder.text("setup.cfg"))
    except UnreadableError:
        return LooseJson()
    sections = [parser[each] for each in ("testenv", f"testenv:{name}") if parser.has_section(each)]

    def borrowed(found: re.Match[str]) -> str:
        return parser.get(found[1], found[2], fallback="")

    return LooseJson(
        {
            key: re.sub(r"(?m)^\{\[(.+?)\](\w+)\}", borrowed, value)
            for each in sections
            for key, value in each.items()
        }
    )


def _tox_toml(step: JobStep, name: str) -> LooseJson:
    tox = step.folder.manifest("tox.toml") or step.folder.manifest("pyproject.toml")["tool"]["tox"]
    return LooseJson(tox["env_run_base"].fields | tox["env"][name].fields)


def _plain_lines(value: LooseJson) -> list[str]:
    """The lines that apply to every tox environment. If none runs tests, also the first conditional one that does."""
    lines = _lines(LooseJson(value.text))
    plain = [line for line in lines if line in re.sub(r"(?m)^[\w{},!.-]+: .*", "", _joined(value))]
    return plain if any(map(is_test_command, plain)) else [*plain, *[*filter(is_test_command, lines)][:1]]


def _joined(value: LooseJson) -> str:
    return value.text.replace("\\\n", " ")


def _lines(value: LooseJson) -> list[str]:
    """The lines that apply to a recent Python and released packages.

    Versions that differ by environment are dropped.
    """
    lines = []
    for line in _joined(value).splitlines() or [each.text for each in value.children]:
        if conditional := _CONDITION.fullmatch(line):
            factors, line = conditional.groups()
            is_for_old_python = re.search(r"\bpy(py|\d|\{)", factors) and not _RECENT_PYTHON.search(factors)
            if not factors.startswith("!") and (is_for_old_python or _UNRELEASED.search(factors)):
                continue
            line = re.sub(r"^([\w.\[\],-]+) *([<>]|[=~!]=).*", r"\1", line)
        lines.append(line.partition(" #")[0].strip())
    return list(filter(None, lines))


def _requirement_words(line: str) -> list[str]:
    option = re.fullmatch(r"(-[a-z]) *(.*)", line := _substituted(line))
    return list(option.groups()) if option else [line]


def _substituted(text: str) -> str:
    text = re.sub(r"\{(?:posargs|env:\w+):([^{}]*)\}", r"\1", text).replace("{posargs}", "")
    text = re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})", "", re.sub(r"\{env_?bin_?dir\}/", "", text))
    text = re.sub(r"\{env_?python\}", "python", re.sub(r"\{(toxinidir|tox_root)\}", ".", text))
    return re.sub(r"\{[^{}]*\}", "$UNKNOWN", text)


def _nox_steps(step: JobStep) -> Iterator[JobStep]:
    if (module := parse(step.folder.text("noxfile.py"))) is None:
        return
    sessions = [each for each in module.body if isinstance(each, ast.FunctionDef) and each.decorator_list]
    asked = [
        re.split(r"[-(]", name)[0] for name in values_of(step.words, "-s", "-e", "--session", "--sessions")
    ]
    named = [each for each in sessions if each.name in asked]
    tests = sorted((each for each in sessions if "test" in each.name), key=lambda each: len(each.name))
    for session in named or tests[:1]:
        calls = (node for node in ast.walk(session) if isinstance(node, ast.Call))
        for call in sorted(calls, key=lambda call: call.lineno):
            method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
            words = [_constant(argument) for argument in call.args if not isinstance(argument, ast.Starred)]
            if method == "install":
                yield step.calling("pip", "install", *words)
            elif method in ("run", "run_always", "run_install") and words:
                tables = [each.value for each in call.keywords if each.arg == "env"]
                pairs = [
                    zip(each.keys, each.values, strict=True) for each in tables if isinstance(each, ast.Dict)
                ]
                yield step.calling(
                    *words, env={_constant(k): _constant(v) for each in pairs for k, v in each}
                )


def _constant(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "$UNKNOWN"
