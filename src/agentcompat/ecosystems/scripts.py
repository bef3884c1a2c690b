"""What a test command depends on: the scripts that it runs, and the programs and files that those name."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from agentcompat.ecosystems import ecosystems, names
from agentcompat.git.tree import Tree

_INTERPRETER = re.compile("|".join(each.interpreters for each in ecosystems() if each.interpreters))
_LAUNCHERS = "|".join(re.escape(word) for each in ecosystems() for word in each.launchers)
_PREFIX = re.compile(rf"\w+=.*|-.*|[\d.]+s?|{_LAUNCHERS}")
_TASK_FILES = {program: files for each in ecosystems() for program, files in each.task_files.items()}
_LINTER_SETTINGS = {
    program: names for each in ecosystems() for program, names in each.linter_settings.items()
}
_WORD = re.compile(r"[\w@+:./-]+")
_INLINE_CODE = re.compile(r"""\s-[ce]\s+(["'])(.*?)\1""", re.S)
_CI_FOLDER = re.compile(r"(\b|_|circle)ci/")
_STEP = re.compile(r"(\$\(|`)?([^;&|\n`]+)(\|(?!\|))?")


class Scripts:
    """Reads the start commit only, so that a patch cannot change which files are protected."""

    def __init__(self, commands: Iterable[str], tree: Tree) -> None:
        self.tree = tree
        self._folders = [""]
        self._working_folder = ""
        self._followed: set[str] = set()
        self.shell_texts: set[str] = set()
        """Each command and script that was read."""
        self.words: set[str] = set()
        self.programs: set[str] = set()
        self.runners: set[str] = set()
        """Scripts whose exit status is, or is part of, the command's."""
        self.executed: set[str] = set()
        """What is run as a program, as it is written, whether or not the start commit has it."""
        self.inline_code: list[str] = []
        """Programs that are given to an interpreter on its command line."""
        for command in commands:
            self.inline_code += (found[2] for found in _INLINE_CODE.finditer(command))
            self._read(command, top=True)
        while self._follow_task_runners():
            pass

    def mentions(self, path: str) -> bool:
        return any(posixpath.relpath(path, folder or ".") in self.words for folder in self._folders) or any(
            word.endswith(f"/{path}") for word in self.words
        )

    def configures(self, path: str) -> bool:
        """Whether the file is a test script, or the settings of a task runner or linter that the command runs."""
        name = posixpath.basename(path)
        return path in self.runners or any(
            name in _TASK_FILES.get(program, ()) or re.fullmatch(_LINTER_SETTINGS.get(program, ""), name)
            for program in self.programs
        )

    def _read(self, text: str, top: bool = False) -> None:
        text = re.sub(r"(?m)^\s*#.*|\\\n|\d?>&\d", " ", text)
        self.shell_texts.add(text)
        self.words.update(posixpath.normpath(word) for word in _WORD.findall(text))
        self._folders += [
            folder
            for written in re.findall(r"(?:\bcd|-C|--prefix|--dir|--cwd)[ =]+([\w./-]+)", text)
            if (folder := posixpath.normpath(written)) not in self._folders
        ]
        for substituted, step, piped in _STEP.findall(text):
            with suppress(ValueError):  # a quote that spans steps
                captured = bool(substituted or piped or "$(" in step.split("=", 1)[-1][:3] or ">" in step)
                self._step(shlex.split(step.strip().lstrip("@-({")), captured, top)

    def _step(self, argv: list[str], captured: bool, top: bool) -> None:
        while argv and _PREFIX.fullmatch(argv[0]):
            argv = argv[1:]
        if not argv:
            return
        self.programs.add(posixpath.basename(argv[0]))
        if "-f" in argv[:-1] and "make" in argv[0].lower():
            self._add_runner(self._resolve(argv[argv.index("-f") + 1]))
        if _INTERPRETER.fullmatch(posixpath.basename(argv[0])):
            if "-c" in argv[:-1] and argv[0].endswith("sh"):
                self._read(argv[argv.index("-c") + 1], top)
            is_module = "-m" in argv[:3]
            argv = [word for word in argv[1:] if not word.startswith("-")]
            if is_module and argv:
                self.programs.add(argv[0])
                argv[0] = argv[0].replace(".", "/") + ".py"
        self.executed.update(map(posixpath.normpath, argv[:1]))
        if (
            argv
            and (script := self._resolve(argv[0]))
            and self._decides(script, captured, top and len(argv) == 1)
        ):
            self._add_runner(script)

    def _decides(self, script: str, captured: bool, alone: bool) -> bool:
        """Tell a script that tests from the product being run, as in `./greet.sh | grep hello`."""
        if names.words(script) & names.TEST_WORDS:
            return True
        named_like_a_check = names.words(names.stem(script)) & names.CHECK_WORDS or _CI_FOLDER.search(script)
        return not captured and bool(named_like_a_check or (alone and self._is_shell(script)))

    def _add_runner(self, script: str | None) -> None:
        if script is None or script in self.runners:
            return
        self.runners.add(script)
        if (folder := posixpath.dirname(script)) not in self._folders:
            self._folders.append(folder)
        if self._is_shell(script) or names.language(script) is None:
            self._read(self._text(script))
        else:
            self.words.update(posixpath.normpath(word) for word in _WORD.findall(self._text(script)))

    def _follow_task_runners(self) -> bool:
        """Read the task files and package scripts that what is read so far calls. Returns whether any was new."""
        followed = len(self._followed)
        members = (folder for each in ecosystems() for folder in each.workspace_members(self))
        self._folders = list(dict.fromkeys([*self._folders, *members]))
        for folder in list(self._folders):
            self._working_folder = folder
            for program in self.programs & _TASK_FILES.keys():
                for name in _TASK_FILES[program]:
                    if self._first_visit(path := posixpath.join(folder, name)):
                        self._read(self._text(path))
            for line in (line for each in ecosystems() for line in each.called_scripts(folder, self)):
                if self._first_visit(f"{folder}:{line}"):
                    self._read(line)
        return len(self._followed) > followed

    def _first_visit(self, key: str) -> bool:
        fresh = key not in self._followed
        self._followed.add(key)
        return fresh

    def _resolve(self, written: str) -> str | None:
        if "/" not in written and "." not in written and written in self.programs:
            return None  # found on PATH
        written = re.sub(r"^.*[)}]/|^\$\w+/", "", written)  # "$(dirname "$0")/x.sh", "$ROOT/x.sh"
        folders = (self._working_folder, *self._folders)
        paths = (posixpath.normpath(posixpath.join(folder, written)) for folder in folders)
        return next((path for path in paths if path in self.tree), None)

    def _is_shell(self, path: str) -> bool:
        return names.language(path) == ".sh" or bool(re.match(r"#!.*sh\b", self._text(path)))

    def _text(self, path: str) -> str:
        return text_of(self.tree, path)


def text_of(tree: Tree, path: str) -> str:
    file = tree.get(path)
    return file.content.decode("utf-8-sig", errors="replace") if file else ""
