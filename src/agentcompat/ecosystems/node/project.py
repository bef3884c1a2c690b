"""JavaScript and TypeScript: npm, pnpm and Yarn."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from agentcompat.common.text import listed
from agentcompat.config.install import Install
from agentcompat.ecosystems.node.install import image_for, manager_of, path_prefix, setup_lines
from agentcompat.ecosystems.node.package_scripts import Step, steps_of
from agentcompat.ecosystems.project import Folder, Project, outermost

_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "unit", "tests")
_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__)/.*\.[cm]?[jt]sx?$|[.-](test|spec)\.[cm]?[jt]sx?$")
_RUNNERS = re.compile(r"\b(vitest|jest|mocha|ava|tap|tape|jasmine|uvu|borp|node(?= .*--test\b))\b")
_ASSIGNMENTS = re.compile(r"""(\w+=("[^"]*"|'[^']*'|\S*) +)*""")


def javascript_projects(root: Folder) -> Iterator[Project]:
    folders = root.folders_with("package.json")
    workspaces = outermost(
        each
        for each in folders
        if "pnpm-workspace.yaml" in each or each.manifest("package.json")["workspaces"]
    )
    for folder in folders:
        if any(workspace.holds(folder) for workspace in workspaces):
            continue
        members = [each for each in folders if folder in workspaces and folder.holds(each)]
        if suites := [folder] if _test_script(folder) else list(filter(_test_script, members)):
            yield _project(folder, suites, members)


def _project(folder: Folder, suites: list[Folder], members: list[Folder]) -> Project:
    manager, path = manager_of(folder), path_prefix(folder)
    steps = {suite: list(steps_of(_scripts(suite), _test_script(suite))) for suite in suites}
    tests = [
        line
        for suite in suites
        for test in _tests(suite, manager, steps[suite])
        for line in suite.commands(path + test)
    ]
    every = [step for suite in suites for step in steps[suite]]
    left_out = [step.line for step in every if not step.wanted]
    runners = _RUNNERS.findall(" ".join(step.line for step in every if step.wanted))
    builds = folder.commands(path + _run(manager, "build")) if _tests_need_build(folder, members) else ()
    note = (
        f"Left out of the `test` script: {listed(dict.fromkeys(left_out), 3)}. To enforce it, add a command."
    )
    return Project(
        folder=folder.path,
        summary=", ".join(dict.fromkeys(["JavaScript", manager, *runners[:1]])).replace(
            "node", "node --test"
        ),
        install=(Install(language="node", folder=folder.path),),
        setup=setup_lines(folder),
        builds=builds,
        tests=tuple(tests),
        env={"CI": "true"},  # runners then neither watch nor write missing snapshots
        image=image_for(folder),
        installers=("npm", manager),
        notes=(note,) if left_out else (),
    )


def _tests(suite: Folder, manager: str, steps: list[Step]) -> list[str]:
    """The script itself where it will do, since it then follows the project through its history."""
    kept = [step.once for step in steps if step.wanted]
    if [step.line for step in steps] == kept:
        return [_run(manager, _test_script(suite))]
    lines = [_directly(manager, line) for line in kept]
    return lines if all(map(_RUNNERS.search, kept)) else [" && ".join(lines)]


def _scripts(folder: Folder) -> dict[str, str]:
    scripts = folder.manifest("package.json")["scripts"]
    return {name: scripts[name].text for name in scripts.fields}


def _test_script(folder: Folder) -> str:
    """Empty where no script does more than lint, or say that there are no tests."""
    scripts = _scripts(folder)
    for name in _TEST_SCRIPTS:
        lines = [step.line for step in steps_of(scripts, name) if step.wanted]
        if name in scripts and any(not line.startswith(("echo ", "exit ")) for line in lines):
            return name
    return ""


def _run(manager: str, script: str) -> str:
    return f"{manager} test" if script == "test" else f"{manager} run {script}"


def _directly(manager: str, line: str) -> str:
    """A step of a script, with the project's own programs found as they are for a script."""
    rest = _ASSIGNMENTS.sub("", line, count=1)
    if manager == "yarn":  # it may have no node_modules, and then Node too must go through it
        return line if rest.startswith(("cd ", "yarn ")) else f"{line.removesuffix(rest)}yarn exec -- {rest}"
    if rest.startswith(("node ", "npm ", "npx ", "pnpm ", "cd ", "rm ", "mkdir ", "cp ", "echo ", "./")):
        return line
    return f"{line.removesuffix(rest)}{'npx --no --' if manager == 'npm' else 'pnpm exec'} {rest}"


def _tests_need_build(folder: Folder, members: list[Folder]) -> bool:
    """Whether they reach code through an entry point that only the build makes."""
    scripts = _scripts(folder)
    if "build" not in scripts or any("build" in step.script for step in steps_of(scripts, "test")):
        return False
    if any(map(_built_folder, members)):
        return True
    built = _built_folder(folder)
    tests = folder.text(*[name for name in folder.names() if _TEST_FILE.search(name)][:50])
    return bool(built) and any(f"./{built}{end}" in tests for end in "/'\"")


def _built_folder(folder: Folder) -> str:
    package = folder.manifest("package.json")
    entry = package["main"].text or package["module"].text or package["exports"].text
    top, inside, _ = posixpath.normpath(entry).partition("/")
    return top if inside and not (folder / top).names() and shlex.quote(top) == top else ""
