"""Turn what a procedure installs and runs into a way to test a Python project."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from agentcompat.ecosystems.procedures import JobStep, Procedure, values_of
from agentcompat.ecosystems.project import Folder, Project
from agentcompat.ecosystems.python.needs import lists_of_needs, needs_of_tests
from agentcompat.ecosystems.python.project import in_environment
from agentcompat.ecosystems.python.steps import INTERPRETER
from agentcompat.ecosystems.shell.steps import script_run_by

_TEST_SCRIPT = re.compile(r"(.*/)?(run_?tests?|tests?)\.py")
_PREPARING_SCRIPT = re.compile(
    r"generate|compile|migrat|pre_?-?start|prepare|seed|(init|setup|create)[_-]?db"
)
_PREPARING_COMMAND = re.compile(
    r"(alembic|flask db) upgrade|(python\S* )?\S*manage\.py (compilemessages|collectstatic)"
)
# Options for reports, coverage, parallel runs and shards. A verdict needs none of them.
_DROPPED_FLAG = re.compile(
    r"-[vqxs]+|-[vqxs]*r\w+|-n\w+|--(verbose|quiet|exitfirst|failfast|no-cov|cov-\w+|parallel)"
)
_DROPPED_WITH_VALUE = re.compile(
    r"-[nr]|--(cov|cov-(report|config|fail-under|context)|junit-?xml|junit-prefix|numprocesses|dist|durations.*"
    r"|colou?r|tb|basetemp|maxfail|splits|group|shard-id|num-shards|html|verbosity|testrunner|reruns)"
)
_COVERAGE_VALUES = (
    "--source",
    "--rcfile",
    "--include",
    "--omit",
    "--data-file",
    "--context",
    "--concurrency",
)
_INSTALL_VALUES = (
    "-r",
    "--requirement",
    "-c",
    "--constraint",
    "--group",
    "-i",
    "--index-url",
    "-f",
    "--python",
)
_CI_TOOLS = re.compile(
    r"pip|wheel|build|twine|virtualenv|uv|poetry.*|pdm|hatch|pipenv|tox.*|nox.*|coverage|coveralls|codecov"
    r"|pre-commit|ruff|flake8.*|black|isort|mypy|pylint|pytest-github-actions.*"
)


def learnt_from(project: Project, procedure: Procedure) -> Iterator[Project]:
    runs = [(step, arguments) for step in procedure.steps if (arguments := _test_arguments(step))]
    if all(_is_a_selection(arguments) for _, arguments in runs):
        return
    first, home = runs[0][0], Folder(runs[0][0].folder.tree, project.folder)
    before = list(takewhile(lambda step: step is not first, procedure.steps))
    runner = _runner(runs[0][1])
    plain = replace(
        procedure.applied_to(project, first),
        summary=f"{project.summary.rpartition(', ')[0]}, {runner}",
        tests=tuple(dict.fromkeys(_line(step, home, f"python {shlex.join(words)}") for step, words in runs)),
    )
    # tox and nox make environments of their own, which get nothing that CI installed.
    tool = next((each for each in reversed(first.callers) if each.program in ("tox", "nox")), None)
    installing = [step for step in before if tool is None or tool in step.callers]
    groups = _groups(installing, home)
    packages = [*(["pytest"] if runner == "pytest" else []), *_packages(installing, home)]
    plain = _installing(plain, home, groups, packages)
    if preparing := [_line(step, home, step.line) for step in before if _is_outermost_preparation(step)]:
        if plain.services:  # they start afresh for each command
            first_steps = " && ".join(f"({line})" if "&&" in line else line for line in preparing)
            yield replace(plain, tests=tuple(f"{first_steps} && {test}" for test in plain.tests))
        else:
            yield replace(plain, builds=tuple(preparing))
    yield plain


def with_more_installed(project: Project, folder: Folder) -> Iterator[Project]:
    """Tests of optional features need the extras, which the tests' own list often leaves out."""
    pyproject = folder.manifest("pyproject.toml")
    own = needs_of_tests(folder, pyproject)
    extras = [
        each.name
        for each in lists_of_needs(folder, pyproject)
        if each.kind == "extra" and not re.search("doc|lint|typ|release|bench|dev", each.name)
    ]
    if extras:
        groups = [*([own.name] if own and own.kind != "tool" else []), *extras]
        yield _installing(project, folder, groups, project.install[0].packages)


def _is_a_selection(arguments: Sequence[str]) -> bool:
    """Whether the arguments select a part of the suite, as `-m slow` does."""
    return any(not wanted.startswith("not ") for wanted in values_of(arguments[2:], "-m", "-k", "--tag"))


def _line(step: JobStep, home: Folder, command: str) -> str:
    return step.folder.commands(in_environment(step.folder, home, command))[0]


def _runner(arguments: Sequence[str]) -> str:
    start = [word for word in arguments if word == "-m" or not word.startswith("-")]
    name = start[1] if start[0] == "-m" else start[0]
    return "Django" if name == "django" or name.endswith("manage.py") else name


def _test_arguments(step: JobStep) -> list[str]:
    """The arguments for `python` if the step starts a test runner; otherwise empty."""
    words = list(step.words[1:])
    if step.program in ("pytest", "py.test", "django-admin", "django-admin.py"):
        words = ["-m", "django" if "django" in step.program else "pytest", *words]
    elif step.program.endswith(".py"):
        words = [step.words[0], *words]
    elif step.program == "coverage":
        words = ["-m", "coverage", *words]
    elif not INTERPRETER.fullmatch(step.program):
        return []
    words = _without_options(words)
    if words[:3] == ["-m", "coverage", "run"]:
        words = _without_options(words[3:])
        if words and words[0] not in step.folder and words[0] != "-m":  # such as $(which django-admin)
            words[:1] = ["-m", "django" if "django" in words[0] else "pytest" if "pytest" in words[0] else ""]
    if not words:
        return []
    start, rest = (words[:2], words[2:]) if words[0] == "-m" else ([words[0].removeprefix("./")], words[1:])
    is_script = start[0] in step.folder
    is_django = start == ["-m", "django"] or (is_script and start[0].endswith("manage.py"))
    if start in (["-m", "pytest"], ["-m", "unittest"]) or (is_django and rest[:1] == ["test"]):
        quiet = ["-q"] if start[-1] == "pytest" else []
        return [] if "--version" in rest or "--collect-only" in rest else [*start, *quiet, *_kept(rest)]
    return [*start, *_kept(rest)] if is_script and _TEST_SCRIPT.fullmatch(start[0]) else []


def _without_options(words: list[str]) -> list[str]:
    """Drop the interpreter's or coverage's own options, up to the module or script."""
    while words and words[0] != "-m" and words[0].startswith(("-", "$")) and "which" not in words[0]:
        if re.fullmatch(r"-[A-Za-z]m", words[0]):  # -Im
            return ["-m", *words[1:]]
        words = words[2 if words[0] in ("-W", "-X", *_COVERAGE_VALUES) else 1 :]
    return words


def _kept(arguments: Sequence[str]) -> list[str]:
    kept, rest = [], list(arguments)
    while rest:
        word = rest.pop(0)
        option, equals, _ = word.partition("=")
        takes_next = word.startswith("-") and not equals and rest and not rest[0].startswith("-")
        if _DROPPED_WITH_VALUE.fullmatch(option) or (word == "-v" and takes_next and rest[0].isdigit()):
            del rest[: bool(takes_next)]
        elif takes_next and "$" in rest[0] and "@" not in rest[0]:
            del rest[0]  # an option whose value only CI knows
        elif "$" not in word and word and not _DROPPED_FLAG.fullmatch(option):
            kept.append(word)
    return kept


def _is_preparation(step: JobStep) -> bool:
    script = script_run_by(step) or ""
    return bool(_PREPARING_SCRIPT.search(script) or _PREPARING_COMMAND.match(step.line))


def _is_outermost_preparation(step: JobStep) -> bool:
    return _is_preparation(step) and not any(map(_is_preparation, step.callers))


def _installs(steps: Iterable[JobStep]) -> Iterator[tuple[JobStep, Sequence[str]]]:
    """Each step that installs packages by name, with its arguments."""
    for step in steps:
        if "install" in step.words and re.fullmatch(
            r"pip3?", step.words[step.words.index("install") - 1][-4:].lstrip("/")
        ):
            yield step, step.words[step.words.index("install") + 1 :]


def _groups(steps: Sequence[JobStep], home: Folder) -> list[str]:
    """The groups, extras and requirements files that the steps install, among those that the project has."""
    lists = lists_of_needs(home, home.manifest("pyproject.toml"))
    declared = [each.name for each in lists if each.kind not in ("tool", "file")]
    names = []
    for step in steps:
        if step.program in ("uv", "poetry", "pdm") or step.program.startswith("pip"):
            names += values_of(step.words, "--group", "--extra", "--extras", "-E", "-G")
            names += values_of(step.words, "--with") if step.program == "poetry" else []
            names += [each.name for each in lists if each.kind == "extra" and "--all-extras" in step.words]
    files = []
    for step, words in _installs(steps):
        names += [found[1] for word in words if (found := re.fullmatch(r"(?:-e ?)?\.\[(.*)\]", word))]
        written = values_of(words, "-r", "--requirement")
        files += [home.way_to(step.folder.at(name)) for name in written if name in step.folder]
    return [name for each in names for name in re.split("[, ]+", each) if name in declared] + files


def _packages(steps: Sequence[JobStep], home: Folder) -> Iterator[str]:
    """The packages that the steps install by name.

    Only upper bounds are kept, so that older commits can get older releases.
    """
    own = canonicalize_name(home.manifest("pyproject.toml")["project"]["name"].text)
    for _, words in _installs(steps):
        for word in (word for word in words if word not in values_of(words, *_INSTALL_VALUES)):
            try:
                wanted = Requirement(word)
            except InvalidRequirement:
                continue
            name = canonicalize_name(wanted.name)
            is_file = word.endswith((".whl", ".tar.gz", ".txt")) or (home / word).names()
            if not (wanted.url or wanted.marker or is_file or name == own or _CI_TOOLS.fullmatch(name)):
                extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
                bounds = sorted(str(each) for each in wanted.specifier if each.operator.startswith("<"))
                yield name + extras + ",".join(bounds)


def _installing(project: Project, home: Folder, groups: Sequence[str], packages: Sequence[str]) -> Project:
    own = needs_of_tests(home, home.manifest("pyproject.toml"))
    groups = list(dict.fromkeys(groups))
    if own and groups == [own.name]:
        groups = []  # the default, which also follows a renaming
    update = {"groups": tuple(groups), "packages": tuple(dict.fromkeys(packages))}
    return replace(project, install=(project.install[0].model_copy(update=update),))
