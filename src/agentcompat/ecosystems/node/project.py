"""Find JavaScript and TypeScript projects, and the commands that test them."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from agentcompat.common.text import listed
from agentcompat.config.install import Install
from agentcompat.ecosystems import ecosystem_of
from agentcompat.ecosystems.names import is_test_or_support
from agentcompat.ecosystems.node.install import image_for, manager_of
from agentcompat.ecosystems.node.package_scripts import IN_MEMBERS, ORCHESTRATOR, ScriptStep, steps_of
from agentcompat.ecosystems.node.versions import NODE, wanted_version
from agentcompat.ecosystems.procedures import Procedure
from agentcompat.ecosystems.project import Folder, Project, outermost

_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "unit", "tests")
_OTHER_TEST_SCRIPT = re.compile(
    r"(test|spec|cover)(?!.*(watch|dev|debug|ui|bench|update|e2e|browser|type)).*"
)
_RUNNERS = re.compile(
    r"\b(vitest|jest|mocha|ava|tap|tape|jasmine|uvu|borp|bun(?= test\b)|node(?= .*--test\b))\b"
)
_ASSIGNMENTS = re.compile(r"""(\w+=("[^"]*"|'[^']*'|\S*) +)*""")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")


def javascript_projects(root: Folder) -> Iterator[Project]:
    folders = root.folders_with("package.json")
    workspaces = outermost(filter(_is_workspace, folders))
    for folder in folders:
        if any(workspace.holds(folder) for workspace in workspaces):
            continue
        if suites := _suites(folder):
            yield _project(folder, suites)
        elif manager_of(folder) == "bun" and "bun:test" in _test_sample(folder):
            yield replace(_project(folder, {}), tests=folder.commands("bun test"))


def learnt_from(project: Project, procedure: Procedure) -> Iterator[Project]:
    """Candidates learnt from CI.

    The `test` script comes before the script that CI calls, since CI changes more often.
    """
    for step in procedure.steps:
        folder = Folder(step.folder.tree, project.folder)
        called = [word for word in step.words[1:3] if word in _scripts(folder) and step.program in _MANAGERS]
        has_tests = called and ("test" in called[0] or _runs_a_runner(folder, called[0]))
        if has_tests or (step.program in (*_MANAGERS, "npx") and _RUNNERS.search(" ".join(step.words[1:3]))):
            yield replace(procedure.applied_to(project, step), source="")
            if called and step.folder == folder and _runs_a_runner(folder, called[0]):
                yield procedure.applied_to(_project(folder, {folder: called[0]}), step)
            return


def fallbacks(project: Project, folder: Folder) -> Iterator[Project]:
    """Further candidates: build first; run only the test runners; run a command for each workspace member.

    Last comes the newest Node, since `engines` speaks for a package's users, and its tools may need more.
    """
    builds = _builds(folder)
    yield replace(project, builds=builds)
    members = {member: script for member in _members(folder) if (script := _test_script(member))}
    own = {folder: script} if _runs_a_runner(folder, script := _test_script(folder)) else {}
    for suites in filter(None, (own, own | members)):
        if tests := _project(folder, suites, runners_only=True).tests:
            yield replace(project, tests=tests)
            yield replace(project, tests=tests, builds=builds)
    wanted = wanted_version(folder)
    if not project.install or wanted.exact:
        return
    fitting = [each for each in NODE.installed() if wanted.admits(each.version)]
    if fitting and fitting[-1] != NODE.choose(wanted):
        newest = {"version": str(fitting[-1].version[0])}
        yield replace(project, install=tuple(each.model_copy(update=newest) for each in project.install))


def _is_workspace(folder: Folder) -> bool:
    return "pnpm-workspace.yaml" in folder or bool(folder.manifest("package.json")["workspaces"])


def _members(folder: Folder) -> list[Folder]:
    return [each for each in folder.folders_with("package.json") if each != folder and _is_workspace(folder)]


def _suites(folder: Folder) -> dict[Folder, str]:
    """Each folder in which to run a script, with its name."""
    members = {member: script for member in _members(folder) if (script := _test_script(member))}
    if not (script := _test_script(folder)):
        return members
    lines = [step.line for step in steps_of(_scripts(folder), script) if step.wanted]
    # An orchestrator may replay its cache in place of the tests, and often lints too.
    if members and any(map(ORCHESTRATOR.match, lines)):
        return members
    return {} if not members and _members(folder) and all(map(IN_MEMBERS.match, lines)) else {folder: script}


def _project(folder: Folder, suites: dict[Folder, str], *, runners_only: bool = False) -> Project:
    manager = manager_of(folder)
    steps = {
        suite: [
            replace(step, wanted=False) if runners_only and not _RUNNERS.search(step.line) else step
            for step in steps_of(_scripts(suite), script)
        ]
        for suite, script in suites.items()
    }
    commands = {suite: _tests(suites[suite], manager, steps[suite]) for suite in suites}
    tests = [line for suite in suites for line in suite.commands(*commands[suite])]
    if manager == "pnpm" and folder not in suites and not runners_only:
        for script in set(suites.values()):
            if all(lines == [_run(manager, script)] for lines in commands.values()):
                tests = list(folder.commands(f"pnpm -r run {script}"))  # which also finds later members
    every = [step for suite in suites for step in steps[suite]]
    left_out = [step.line for step in every if not step.wanted]
    runners = _RUNNERS.findall(" ".join(step.line for step in every if step.wanted))
    note = (
        f"Left out of the `test` script: {listed(dict.fromkeys(left_out), 3)}. To enforce it, add a command."
    )
    return Project(
        folder=folder.path,
        language="node",
        summary=", ".join(dict.fromkeys(["JavaScript", manager, *runners[:1]])).replace(
            "node", "node --test"
        ),
        install=(Install(language="node", folder=folder.path),),
        builds=_builds(folder) if _tests_need_build(folder, every) else (),
        tests=tuple(tests),
        env={"CI": "true"},  # runners then neither watch nor write missing snapshots
        image=image_for(folder),
        installers=("npm", manager),
        notes=(note,) if left_out else (),
    )


def _builds(folder: Folder) -> tuple[str, ...]:
    manager, script = manager_of(folder), _scripts(folder).get("build", "")
    built = [folder.way_to(member) for member in _members(folder) if "build" in _scripts(member)]
    if manager == "pnpm" and built and (not script or ORCHESTRATOR.match(script)):
        places = dict.fromkeys(
            f"./{posixpath.dirname(path)}/*" if "/" in path else f"./{path}" for path in built
        )
        return folder.commands(
            f"pnpm {' '.join(f'--filter {shlex.quote(each)}' for each in places)} run build"
        )
    if script != (once := ScriptStep("build", script, wanted=True).once):
        return folder.commands(_directly(manager, once))
    return folder.commands(_run(manager, "build")) if script else ()


def _tests(script: str, manager: str, steps: list[ScriptStep]) -> list[str]:
    """The test commands. Calling the script by name is best, since that also works at older commits."""
    kept = [step.once for step in steps if step.wanted]
    if [step.line for step in steps] == kept:
        return [_run(manager, script)]
    lines = [_directly(manager, line) for line in kept]
    return lines if all(map(_RUNNERS.search, kept)) else [" && ".join(lines)]


def _scripts(folder: Folder) -> dict[str, str]:
    scripts = folder.manifest("package.json")["scripts"]
    return {name: scripts[name].text for name in scripts.fields}


def _test_script(folder: Folder) -> str:
    """The name of the script that runs the tests. Empty if the scripts only lint, or say that there are no tests."""
    scripts = _scripts(folder)
    for name in _TEST_SCRIPTS:
        lines = [step.line for step in steps_of(scripts, name) if step.wanted]
        if name in scripts and any(not line.startswith(("echo ", "exit ")) for line in lines):
            return name
    others = (name for name in scripts if _OTHER_TEST_SCRIPT.fullmatch(name) and _runs_a_runner(folder, name))
    return min(others, key=len, default="")


def _runs_a_runner(folder: Folder, script: str) -> bool:
    return any(step.wanted and _RUNNERS.search(step.line) for step in steps_of(_scripts(folder), script))


def _run(manager: str, script: str) -> str:
    is_built_in = script == "test" and manager != "bun"  # `bun test` is Bun's own runner
    return f"{manager} test" if is_built_in else f"{manager} run {shlex.quote(script)}"


def _directly(manager: str, line: str) -> str:
    """A step of a script, with the project's own programs found as they are for a script."""
    rest = _ASSIGNMENTS.sub("", line, count=1)
    if manager == "yarn":  # it may have no node_modules, and then Node too must go through it
        return line if rest.startswith(("cd ", "yarn ")) else f"{line.removesuffix(rest)}yarn exec -- {rest}"
    if rest.startswith(
        ("node ", "npm ", "npx ", "pnpm ", "bun ", "cd ", "rm ", "mkdir ", "cp ", "echo ", "./")
    ):
        return line
    launcher = {"npm": "npx --no --", "bun": "bun run"}.get(manager, "pnpm exec")
    return f"{line.removesuffix(rest)}{launcher} {rest}"


def _tests_need_build(folder: Folder, steps: list[ScriptStep]) -> bool:
    """Whether the tests import an entry point that only the build makes."""
    if any("build" in step.script for step in steps if step.wanted):
        return False
    if any(map(_built_folder, _members(folder))):
        return True
    built = _built_folder(folder)
    tests = _test_sample(folder)
    return bool(built) and any(f"./{built}{end}" in tests for end in "/'\"")


def _test_sample(folder: Folder) -> str:
    tests = [
        name for name in folder.names() if ecosystem_of(name).name == "node" and is_test_or_support(name)
    ]
    return folder.text(*tests[:50])


def _built_folder(folder: Folder) -> str:
    package = folder.manifest("package.json")
    entry = package["main"].text or package["module"].text or package["exports"].text
    top, inside, _ = posixpath.normpath(entry).partition("/")
    return top if inside and not (folder / top).names() and shlex.quote(top) == top else ""
