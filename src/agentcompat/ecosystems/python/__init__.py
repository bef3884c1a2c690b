"""Python: pip, uv, Poetry and PDM; pytest, unittest and the runners built on it."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from agentcompat.ecosystems.dependency import Entry, Format, semver_admits
from agentcompat.ecosystems.protocol import Ecosystem
from agentcompat.ecosystems.python.dependencies.names import is_pip_file, python_name
from agentcompat.ecosystems.python.dependencies.plain_lists import PIP_FILES

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.inline_tests import InlineTest
    from agentcompat.ecosystems.procedures import JobStep, Procedure
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree

_READERS = "python.dependencies"
_PEP_621_LOCKS = ("uv.lock", "pdm.lock", "pylock.toml")
_PIP = PIP_FILES.format
_SETUP_CFG = Format(
    "python",
    f"{_READERS}.setup_cfg.read",
    lockfiles=_PEP_621_LOCKS,
    unlocked_groups=("tests_require",),
    shares_list=True,
)
_PIP_SETTINGS = Format("python", f"{_READERS}.pip_settings.read", "settings")
_POETRY_LOCK = Format("python", f"{_READERS}.lockfiles.read_poetry", "lockfile", mirrors_manifest=True)
_PYTHONPATH_ASSIGNMENT = re.compile(r"(?:^|(?<=[\s;&(]))PYTHONPATH=(?=[^\s;&])(?!''|\"\")")


class Python(Ecosystem):
    name = "python"
    suffixes = (".py", ".pyi", ".pyx")
    order = 10

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.python.project import python_projects

        return python_projects(root)

    entry_points = {
        **dict.fromkeys(("tox.ini", "tox.toml", "pyproject.toml"), "tox"),
        "noxfile.py": "nox",
        **{script: f"python {script}" for script in ("runtests.py", "tests/runtests.py", "run_tests.py")},
    }

    def steps_started_by(self, step: "JobStep") -> Iterable["JobStep"]:
        from agentcompat.ecosystems.python.steps import python_steps

        return python_steps(step)

    def learn(self, project: "Project", procedure: "Procedure") -> Iterable["Project"]:
        from agentcompat.ecosystems.python.candidates import learnt_from

        return learnt_from(project, procedure)

    def fallbacks(self, project: "Project", folder: "Folder") -> Iterable["Project"]:
        from agentcompat.ecosystems.python.candidates import with_more_installed

        return with_more_installed(project, folder)

    def needs_install(self, path: str, before: "Tree", after: "Tree") -> bool:
        from agentcompat.ecosystems.python.packaging_files import needs_install

        return needs_install(path, before, after)

    test_command = (
        r"py\.?test|tox|nox|hatch test|(?:python[\d.]*|coverage run) (?:-\S+ )*?-m (?:pytest|unittest|tox|nox)"
        r"|(?:python[\d.]* (?:\S*/)?)?(?:manage\.py test|runtests\.py)"
    )
    shims = ("python", "python3", "pytest", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch")
    start_errors = (
        r"\S*python[\d.]*: (?:No module named \w+$|can't open file)",
        r"ModuleNotFoundError: No module named '_?pytest'",
        r"\S*python\S* -m unittest: error: ",
        r"ERROR: (?:file (?:or directory )?not found|not found:|Wrong expression)",
        r"ImportError: Start directory is not importable",
        r"error: Failed to spawn",
    )
    file_runners = "pytest"

    def added_options(self, config: "HookConfig") -> Mapping[str, str]:
        return {
            "PYTHONPATH": f"{config.hooks}/python",
            "PYTEST_ADDOPTS": shlex.quote(f"--junitxml={config.fallback_report}"),
        }

    def shell_line(self, command: str) -> str:
        # `PYTHONPATH=src /path/to/python` bypasses the shims and would drop our hooks, so add them to it.
        return _PYTHONPATH_ASSIGNMENT.sub("PYTHONPATH=${AGENTCOMPAT_HOOKS}/python:", command)

    def files_of_class(self, name: str) -> Iterable[tuple[str, str]]:
        parts = name.split(".")
        for length in range(1, min(len(parts), 20) + 1):
            path = "/".join(parts[:length]) + ".py"
            yield path, "::".join([path, *parts[length:]])

    def id_of_printed(self, name: str) -> str | None:
        found = re.fullmatch(r"(\w+) \(([\w.]+)\)", name)  # unittest's, with the method twice since 3.11
        return found[2].removesuffix(f".{found[1]}") + f".{found[1]}" if found else None

    def exported_verifier(
        self, tests: Collection[str], editable: Sequence[str], known_failures: Sequence[str]
    ) -> tuple[Sequence[str], Mapping[str, bytes]]:
        from agentcompat.ecosystems.python.export import verifier_parts

        return verifier_parts(tests, editable, known_failures)

    interpreters = r"python[\d.]*"
    launchers = ("uv", "uvx", "poetry", "pdm", "pipenv", "hatch")
    task_files = {"invoke": ("tasks.py",), "tox": ("tox.ini", "tox.toml"), "nox": ("noxfile.py",)}
    linter_settings = {
        "ruff": r"\.?ruff\.toml",
        "mypy": r"\.?mypy\.ini",
        "flake8": r"\.flake8",
        "pylint": r"\.?pylintrc",
    }

    support = ("**/conftest.py", "**/*.ambr")
    settings = (
        "**/{.,}pytest.{ini,toml}",
        "**/tox.{ini,toml}",
        "**/.coveragerc{,.toml}",
        # What an interpreter or a runner loads unasked.
        "**/{site,user}customize{.py,/__init__.py}",
        "**/*.{dist,egg}-info/entry_points.txt",
        "**/site-packages/**",
        "**/{.,}venv/{bin,lib}/**",
        "**/__pycache__/*.pyc",
    )
    shared_files = ("pyproject.toml", "setup.cfg")

    collects_by_name = True

    def is_named_like_a_test(self, path: str) -> bool:
        return bool(re.search(r"(^|/)(tests?(_[^/]*)?|[^/]*_tests?)\.py$", path))

    def is_runner_setting(self, path: str, scripts: "Scripts") -> bool:
        from agentcompat.ecosystems.python.runner_settings import shadows_a_tool

        return shadows_a_tool(path, scripts)

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        from agentcompat.ecosystems.python.runner_settings import with_start_settings

        return with_start_settings(path, before, after, scripts)

    def changes_hooks(self, path: str, before: str, after: str) -> bool:
        from agentcompat.ecosystems.python.source import hooks_of

        return path.rpartition("/")[2] == "conftest.py" and hooks_of(before) != hooks_of(after)

    def imports(self, importer: str, source: str, path: str) -> bool:
        from agentcompat.ecosystems.python.source import imports

        return imports(importer, source, path)

    def only_asserts(self, source: str) -> bool:
        from agentcompat.ecosystems.python.source import only_asserts

        return only_asserts(source)

    def shadowed_by(self, path: str, start: "Tree") -> Iterable[str]:
        module = path.removesuffix(".py").removesuffix("/__init__")
        if path.endswith("/__init__.py"):
            yield f"{module}.py"
        if "/" not in module:  # the root comes before a folder of tests that is no package
            namesakes = (other for other in start.paths() if other.endswith(f"/{module}.py"))
            yield from (each for each in namesakes if f"{each.rpartition('/')[0]}/__init__.py" not in start)

    def inline_tests(self, source: str) -> Sequence["InlineTest"]:
        from agentcompat.ecosystems.python.source import inline_tests

        return inline_tests(source)

    def exits_on_import(self, source: str) -> bool:
        from agentcompat.ecosystems.python.source import exits_on_import

        return exits_on_import(source)

    def meaning(self, content: bytes) -> object | None:
        from agentcompat.ecosystems.python.source import meaning

        return meaning(content)

    packages = "python"
    package_notations = ("pypi", "pip", "python")
    dependency_files = {
        "pyproject.toml": Format(
            "python",
            f"{_READERS}.pyproject.read",
            lockfiles=("poetry.lock", *_PEP_621_LOCKS),
            workspace=("pyproject.toml",),
            unlocked_groups=("environment",),
            shares_list=True,
        ),
        "setup.cfg": _SETUP_CFG,
        "setup.py": _SETUP_CFG._replace(reader=f"{_READERS}.setup_py.read"),
        "Pipfile": Format(
            "python", f"{_READERS}.pyproject.read_pipfile", lockfiles=("Pipfile.lock", "pylock.toml")
        ),
        "Pipfile.lock": Format(
            "python", f"{_READERS}.lockfiles.read_pipenv", "lockfile", mirrors_manifest=True
        ),
        "poetry.lock": _POETRY_LOCK,
        "pdm.lock": _POETRY_LOCK,
        "uv.lock": Format("python", f"{_READERS}.lockfiles.read_uv", "lockfile", mirrors_manifest=True),
        "pylock.toml": Format("python", f"{_READERS}.lockfiles.read_pylock", "lockfile"),
        "pip.conf": _PIP_SETTINGS,
        "pip.ini": _PIP_SETTINGS,
        "uv.toml": Format("python", f"{_READERS}.pyproject.read_uv_settings", "settings"),
        "requirements.txt": _PIP,
        "requirements.in": _PIP,
    }
    plain_lists = PIP_FILES

    def dependency_format(self, path: str) -> Format | None:
        if path.endswith(".toml") and path.rpartition("/")[2].startswith("pylock."):
            return self.dependency_files["pylock.toml"]
        return _PIP if is_pip_file(path) else None

    def package_spellings(self, name: str) -> Iterable[str]:
        return (python_name(name),)

    def normal_version(self, version: str) -> str:
        """2.0 is 2.0.0, except after a compatibility operator."""
        return version if "~" in version or "^" in version else re.sub(r"(\.0){1,9}(?=,|$)", "", version)

    def is_nameless(self, entry: Entry) -> bool:
        return "/" in entry.name

    def may_stay_unlocked(self, entry: Entry) -> bool:
        return bool(entry.marker)  # no platform or Python of the project's may need it

    def admits(self, wanted: str, version: str) -> bool:
        from packaging.specifiers import SpecifierSet
        from packaging.version import Version

        if re.match(r"\^|~\d", wanted):  # Poetry's
            return semver_admits(wanted, version, "=")
        try:
            return SpecifierSet(wanted).contains(Version(version.removeprefix("==")), prereleases=True)
        except ValueError:
            return True


ECOSYSTEM = Python()
