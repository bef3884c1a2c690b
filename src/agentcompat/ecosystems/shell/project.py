"""Find Makefiles that run tests."""

import re
from collections.abc import Iterator

from agentcompat.ecosystems.project import PLAIN_IMAGE, Folder, Project, outermost

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def make_projects(root: Folder) -> Iterator[Project]:
    for folder in outermost(root.folders_with(*MAKEFILES)):
        rules = folder.text(*MAKEFILES)
        targets = [name for name in ("test", "check", "tests") if re.search(rf"(?m)^{name} *:(?!=)", rules)]
        if targets:
            yield Project(
                folder=folder.path,
                summary="make",
                tests=folder.commands(f"make {targets[0]}"),
                image=PLAIN_IMAGE,
                notes=("If the tests need packages, install them in `setup`: tests have no network.",),
            )
