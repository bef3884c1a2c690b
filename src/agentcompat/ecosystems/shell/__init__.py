"""Shell scripts, make and other task runners, and the conventions that all languages share."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from agentcompat.ecosystems.protocol import Ecosystem

if TYPE_CHECKING:
    from agentcompat.ecosystems.procedures import JobStep
    from agentcompat.ecosystems.project import Folder, Project
    from agentcompat.ecosystems.scripts import Scripts


class Shell(Ecosystem):
    name = "shell"
    suffixes = (".sh", ".bash", ".bats", ".t")
    last_resort = True

    def find_projects(self, root: "Folder", *, on_host: bool) -> Iterable["Project"]:
        from agentcompat.ecosystems.shell.project import make_projects

        return make_projects(root)

    entry_points = {
        "Makefile": "make test",
        **{name: f"sh {name}" for name in ("scripts/test", "scripts/test.sh")},
    }

    def steps_started_by(self, step: "JobStep") -> Iterable["JobStep"]:
        from agentcompat.ecosystems.shell.steps import shell_steps

        return shell_steps(step)

    test_command = r"(?:make|just|task) (?:-\S+ )*(?:tests?|check)|bats|prove"
    shims = ("make",)
    start_errors = (
        r"\S*sh: (?:(?:line )?\d+: )?(?:cd: |[Ss]yntax error|cannot open|Can't open|-c: line \d+: syntax)",
        r"g?make\S*: \*\*\* (?:No rule to make target '[^']*'\.|No targets|.*No such file or directory\.)",
    )

    interpreters = r"(?:ba|da|z)?sh|perl|source|\.|\$.*"
    launchers = ("env", "exec", "time", "timeout", "nice", "run", "xvfb-run", "if", "then", "else", "do", "!")
    task_files = {
        "make": ("Makefile", "makefile", "GNUmakefile"),
        "just": ("justfile", "Justfile", ".justfile"),
        "task": ("Taskfile.yml", "Taskfile.yaml"),
    }

    test_folders = ("**/{test,tests,spec,specs}", "{testing,e2e,t}")
    support = ("{test,tests}/**",)

    def is_named_like_a_test(self, path: str) -> bool:
        return path.endswith((".bats", ".t")) or super().is_named_like_a_test(path)

    def is_runner_setting(self, path: str, scripts: "Scripts") -> bool:
        from agentcompat.ecosystems import names

        if "make" in scripts.programs and (path.endswith(".mk") or self._shadows_a_target(path, scripts)):
            return True
        # Settings or expected output that a test script names.
        named = names.words(path.rpartition("/")[2])
        is_settings = path.endswith((".ini", ".cfg", ".toml")) and re.search(
            "test|coverage", names.stem(path)
        )
        is_expected = named & {"expected", "golden", "snapshot", "fixture", "fixtures", "testdata"}
        return bool(is_settings or is_expected) and names.language(path) is None and scripts.mentions(path)

    def changes_hooks(self, path: str, before: str, after: str) -> bool:
        return True  # a script is run, not imported, and one added line can end it

    def _shadows_a_target(self, path: str, scripts: "Scripts") -> bool:
        """Unless `test` is declared phony, a file of that name leaves make with nothing to do."""
        from agentcompat.ecosystems.scripts import text_of

        top = path.partition("/")[0]
        if top not in scripts.words or not re.fullmatch("tests?|checks?|verify|lint|ci", top):
            return False
        makefile = "".join(text_of(scripts.tree, name) for name in self.task_files["make"])
        if not re.search(rf"(?m)^{top}\s*:", makefile) or re.search(rf"\.PHONY\s*:.*\b{top}\b", makefile):
            return False
        return not any(other.partition("/")[0] == top for other in scripts.tree.paths())


ECOSYSTEM = Shell()
