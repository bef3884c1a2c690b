"""What the rest of the program may ask about a language and its tools."""

import importlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from agentcompat.common.files import File
    from agentcompat.ecosystems.dependency import Entry, Format, PlainLists
    from agentcompat.ecosystems.hook_config import HookConfig
    from agentcompat.ecosystems.inline_tests import InlineTest
    from agentcompat.ecosystems.outline import Outline
    from agentcompat.ecosystems.procedures import JobStep, Procedure
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.recorder import Recorder
    from agentcompat.ecosystems.results import SuiteRun
    from agentcompat.ecosystems.scripts import Scripts
    from agentcompat.git.tree import Tree

_TEST_STEM = re.compile(r"tests?([_-].*)?|.*[_.-](tests?|spec)|Test[A-Z].*|\w+(Tests?|IT|Spec)")


class Ecosystem:
    """A folder's `__init__.py` subclasses this, and names an instance `ECOSYSTEM`. Each part is optional.

    Every command imports that file, so it holds tables only, and its methods import what they need.
    """

    name: ClassVar[str] = ""
    """The name of its folder. Empty for the stand-in that answers for files in no known language."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """The suffixes of its source files. The first one identifies the language."""
    order: ClassVar[int] = 50

    # Finding and installing projects

    last_resort: ClassVar[bool] = False
    """Its projects count only where no other ecosystem finds one."""

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        return ()

    entry_points: ClassVar[Mapping[str, str]] = {}
    """Files that may say how to run the tests, each with the command that then runs them."""

    learnt_options: ClassVar[str] = ""
    """A pattern for the options that a test command takes over from CI's, since they decide what is tested."""

    def steps_started_by(self, step: "JobStep") -> Iterable["JobStep"]:
        """What a step of CI runs in turn, where it calls one of this ecosystem's task runners or scripts."""
        return ()

    def learn(self, project: "Project", procedure: "Procedure") -> Iterable["Project"] | None:
        """Candidates that test the project as the procedure does.

        None asks for the default: copy the procedure's variables, services and options.
        """
        return None

    def fallbacks(self, project: "Project", folder: "Folder") -> Iterable["Project"]:
        """Other ways to try, where the project as it was found does not work."""
        return ()

    def needs_install(self, path: str, before: "Tree", after: "Tree") -> bool:
        """Whether the change to this file reaches the tests only once the project is installed again."""
        return False

    # Running tests

    test_command: ClassVar[str] = ""
    """A pattern for the words that start one of its runners."""
    shims: ClassVar[tuple[str, ...]] = ()
    """The programs that `hooks/shim.sh` wraps on PATH. `hooks/prelude.sh` runs before the command."""
    start_errors: ClassVar[tuple[str, ...]] = ()
    """Patterns for the line with which a launcher says that there is nothing to start."""
    report_folders: ClassVar[Mapping[str, str]] = {}
    """Where in a module its tools leave JUnit reports unasked, with each tool's name."""
    build_files: ClassVar[tuple[str, ...]] = ()
    """The files that mark such a module."""

    @property
    def hooks(self) -> Path:
        return Path(__file__).parent / self.name / "hooks"

    def added_options(self, config: "HookConfig") -> Mapping[str, str]:
        """What its hooks add to each environment variable. They remove it again before the tests run."""
        return {}

    def hook_settings(self, config: "HookConfig") -> Mapping[str, str]:
        return {}

    def hook_files(self, settings: Mapping[str, object]) -> Mapping[str, str]:
        """Files to write beside its hooks, where those can read neither `settings.json` nor `settings.sh`."""
        return {}

    def shell_line(self, command: str) -> str:
        """The command, changed where it would otherwise escape the hooks."""
        return command

    def read_results(self, config: "HookConfig", stdout: str, stderr: str, recorder: "Recorder") -> None:
        """Read the results that its hooks wrote in a format of their own.

        Events and JUnit reports are read elsewhere.
        """

    def files_of_class(self, name: str) -> Iterable[tuple[str, str]]:
        """Where the class that a JUnit report names may be, each with the way that test ids then spell it."""
        return ()

    def id_of_printed(self, name: str) -> str | None:
        """Our id for a test that one of its runners prints under another name."""
        return None

    file_runners: ClassVar[str] = ""
    """A pattern for the commands that take test files as arguments."""

    def runner_arguments(self, test_files: Sequence[str]) -> Sequence[str]:
        return test_files

    def exported_verifier(
        self, tests: Collection[str], editable: Sequence[str], known_failures: Sequence[str]
    ) -> tuple[Sequence[str], Mapping[str, bytes]]:
        """Shell lines, and files beside them, for a test script that runs without the judge."""
        return (), {}

    # Following a test command

    interpreters: ClassVar[str] = ""
    """A pattern for programs whose first argument is a script."""
    launchers: ClassVar[tuple[str, ...]] = ()
    """Words that may stand before the real program."""
    task_files: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For each task runner, the files that say what it does."""
    linter_settings: ClassVar[Mapping[str, str]] = {}
    """For each linter, a pattern for the names of its settings files."""

    def called_scripts(self, folder: str, scripts: "Scripts") -> Iterable[str]:
        """The shell lines that the command runs from a manifest in this folder."""
        return ()

    def workspace_members(self, scripts: "Scripts") -> Iterable[str]:
        """The folders of the packages whose own scripts the command runs, as `pnpm -r test` does."""
        return ()

    # Protecting tests

    test_folders: ClassVar[tuple[str, ...]] = ()
    """Globs. Such a folder is protected whole if the runner collects a test in it."""
    support: ClassVar[tuple[str, ...]] = ()
    """Globs for snapshots, fixtures and helpers."""
    settings: ClassVar[tuple[str, ...]] = ()
    """Globs for the files that tell a runner what to run and how to report it."""
    shared_files: ClassVar[tuple[str, ...]] = ()
    """Names of files that hold both a runner's settings and the product's."""

    collects_by_name: ClassVar[bool] = False
    """Its runners go by a file's name. Others take whatever is in a folder such as test/."""

    def is_named_like_a_test(self, path: str) -> bool:
        """Whether a source file is named like a test. Used only where no runner has listed the test files."""
        return bool(_TEST_STEM.fullmatch(path.rpartition("/")[2].rpartition(".")[0]))

    def package_names(self, path: str, tree: "Tree") -> Collection[str]:
        """What a load error may call the package of this source file, where a package is built as a whole."""
        return ()

    def is_runner_setting(self, path: str, scripts: "Scripts") -> bool:
        """Whether the file configures a runner, where that depends on the start commit or the command and no glob
        can tell.
        """
        return False

    def with_start_settings(
        self, path: str, before: "File | None", after: "File | None", scripts: "Scripts"
    ) -> "File | None":
        """A shared file with the runner's part put back; `after` itself where that part is unchanged."""
        return after

    def changes_hooks(self, path: str, before: str, after: str) -> bool:
        """Whether an edit to a support file may sway the runner, beyond giving tests more to use."""
        return False

    def imports(self, importer: str, source: str, path: str) -> bool:
        """Whether `source`, the text of the file `importer`, loads the file at `path`."""
        return False

    def only_asserts(self, source: str) -> bool:
        """Whether the module's functions do nothing but check what they are given."""
        return False

    def shadowed_by(self, path: str, start: "Tree") -> Iterable[str]:
        """The existing modules that this new file could be imported in place of."""
        return ()

    compiles_inline_tests: ClassVar[bool] = False
    """Its inline tests must be compiled, so a start commit that does not build cannot list them."""

    def inline_tests(self, source: str) -> Sequence["InlineTest"]:
        return ()

    def expectations_used(
        self, tree: "Tree", paths: Collection[str], runs: Collection["SuiteRun"]
    ) -> Mapping[str, Sequence["InlineTest"]]:
        """What the inline tests of `runs` expect outside their bodies, as in tables, in each of `paths`."""
        return {}

    def possible_expectations(self, tree: "Tree", paths: Collection[str]) -> Iterable["InlineTest"]:
        """All that those could have become in `paths`, wherever they were moved."""
        return ()

    def redefines_assertions(self, source: str) -> bool:
        return False

    def exits_on_import(self, source: str) -> bool:
        """Whether loading the module ends the process with status 0, unconditionally."""
        return False

    # Reading source

    def outline(self, path: str, content: bytes) -> "Outline | None":
        """Calls `outline` in the ecosystem's `outline.py`. None where there is none, or the file does not parse."""
        if not (self.suffixes and (Path(__file__).parent / self.name / "outline.py").exists()):
            return None
        reader = importlib.import_module(f"{__package__}.{self.name}.outline")
        found: Outline | None = reader.outline(path, content)
        return found

    def meaning(self, content: bytes) -> object | None:
        """A value that is equal for two sources which differ only in comments and the like. None if unknown."""
        return None

    # Dependencies

    packages: ClassVar[str] = ""
    """The name of its kind of package in verdicts."""
    package_notations: ClassVar[tuple[str, ...]] = ()
    """What people write before one of its packages, as in `pkg:pypi/NAME` or `npm:NAME`."""
    dependency_files: ClassVar[Mapping[str, "Format"]] = {}
    """The format of each dependency file, by file name."""
    plain_lists: ClassVar["PlainLists | None"] = None

    def dependency_format(self, path: str) -> "Format | None":
        """The format of a dependency file that its name alone does not identify."""
        return None

    def package_spellings(self, name: str) -> Iterable[str]:
        """Each way to write the package's name, in lower case. The first is the normal one."""
        return (name.lower(),)

    def normal_version(self, version: str) -> str:
        """A version or range in normal form, so that two spellings of it are equal."""
        return version

    def is_nameless(self, entry: "Entry") -> bool:
        """Whether the entry is a bare URL or path. Its `alias` is then a name guessed from the last part."""
        return False

    def may_stay_unlocked(self, entry: "Entry") -> bool:
        """Whether a resolver may rightly leave it out of the lockfile."""
        return False

    def admits(self, wanted: str, version: str) -> bool:
        """False only where the version is certainly outside the range."""
        from agentcompat.ecosystems.dependency import semver_admits

        return semver_admits(wanted, version, "=")
