"""`install`, with the real uv and npm. Python's packages come from an index on loopback."""

# ruff: noqa: F811 (fixtures are imported)
import json
import shutil
from pathlib import Path

import pytest

from agentcompat.common.errors import InfraError
from agentcompat.common.files import File, cache_folder
from agentcompat.config.install import Install
from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.ecosystems.node.versions import NODE
from agentcompat.ecosystems.toolchain import dotted
from agentcompat.git.start import capture
from agentcompat.sandbox.command import Program
from agentcompat.workspace.install_plans import as_shell_lines, dependencies_digest, plans_for
from tests.support.package_index import index  # noqa: F401
from tests.support.repos import commit, make_repo, write
from tests.support.toolchains import toolchains  # noqa: F401
from tests.support.workspaces import prepared, shell

VERSION = "python -c 'import widget; print(widget.VERSION)'"
# It stands for a compiler: installing copies `source.txt` into the environment, and leaves a build folder.
BACKEND = """\
import pathlib, zipfile
def build_editable(folder, *_, **__):
    source = pathlib.Path("source.txt").read_text()
    pathlib.Path("built.txt").write_text(source)
    with zipfile.ZipFile(f"{folder}/own-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("own.py", source)
        wheel.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: own\\nVersion: 1\\n")
        wheel.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("own-1.dist-info/RECORD", "")
    return "own-1-py3-none-any.whl"
"""
PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "own"
version = "1"
dependencies = ["widget"]
"""


def installed(repo, index, *entries, **keys):
    mirror = Verification(env={"PIP_INDEX_URL": f"http://127.0.0.1:{index.server_port}/simple"})
    return prepared(repo, install=entries or (Install(language="python"),), verification=mirror, **keys)


def output(tree, line):
    with tree.lease() as workspace:
        return shell(workspace, line)


@pytest.fixture
def project(tmp_path):
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "source.txt": "WHEN = 'earlier'\n"}
    return make_repo(tmp_path / "repo", files)


def test_commits_share_their_dependencies_and_none_of_their_code(project, index, caplog):
    commit(project, {"source.txt": "WHEN = 'afterwards'\n"})
    asking = "python -c 'import own, widget; print(own.WHEN, widget.VERSION)'"
    assert output(installed(project, index), asking) == "afterwards 2"
    assert "Installing the dependencies (Python 3." in caplog.text
    index.downloads.clear()
    earlier = installed(project, index, ref="HEAD~")
    assert output(earlier, f"{asking}; ! grep -rl afterwards . ~") == "earlier 2"
    assert index.downloads == []
    assert len(list(cache_folder().glob("workspaces/*/slots/*"))) == 1
    commit(project, {"pyproject.toml": PYPROJECT.replace('"widget"', '"widget<2"')})
    assert output(installed(project, index), VERSION) == "1"


def test_a_patch_is_installed_as_far_as_it_needs(project, index, tmp_path):
    tree = installed(project, index)

    def patched(files, line):
        with tree.lease() as workspace:
            workspace.put({path: File(text.encode()) for path, text in files.items()})
            last = workspace.run_setup(tmp_path / "evidence")[-1]
            return shell(workspace, line) if last.succeeded else last.stderr.read_text()

    index.downloads.clear()
    assert patched({"source.txt": "print('patched')"}, "python -m own") == "patched"
    assert index.downloads == []
    swapped = {"pyproject.toml": PYPROJECT.replace("widget", "gadget")}
    assert patched(swapped, "python -m gadget && ! python -m widget && echo swapped") == "swapped"
    assert "absent" in patched({"pyproject.toml": PYPROJECT.replace("widget", "absent")}, "true")
    assert "pyproject.toml" in patched({"pyproject.toml": "[broken"}, "true")


def test_an_old_commit_gets_the_packages_of_its_day_and_pins_keep_them(tmp_path, index, monkeypatch, caplog):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2025-04-15T12:00:00Z")
    repo = make_repo(tmp_path / "repo", {"requirements.txt": "widget\n"})
    tree = installed(repo, index)
    assert output(tree, VERSION) == "1"
    [record] = tree.installed()
    assert (str(record.date), record.pins) == ("2025-05-01", ("pip==1", "widget==1"))
    index.dated = False
    assert output(installed(repo, index, record), VERSION) == "1"
    assert "Today's packages" not in caplog.text
    assert output(installed(repo, index, Install(language="python", packages="gadget")), VERSION) == "2"
    assert "Today's packages were installed" in caplog.text


def test_a_failed_install_gives_the_installers_own_words(tmp_path, index):
    with pytest.raises(InfraError, match=r"(?s)`install` exited .* no versions of absent"):
        installed(make_repo(tmp_path / "repo", {"requirements.txt": "absent\n"}), index)


def test_an_agent_has_what_setup_made_on_its_path_and_keeps_its_own_interpreter(tmp_path):
    setup = "python -m venv --without-pip env && mkdir -p ~/.tools/bin && ln -s /bin/false ~/.tools/bin/bash"
    tree = prepared(make_repo(tmp_path / "repo", {"a": ""}), setup=(setup,))
    asking = "command -v python bash; /bin/bash -lc 'command -v python'; echo $VIRTUAL_ENV"
    write(tmp_path, {"bin/agent": f"#!/usr/bin/env bash\n{asking}\n"})
    programs = Program(tmp_path / "bin/agent"), Program(Path(shutil.which("bash")))
    with tree.lease() as workspace:
        streams = {"stdout": tmp_path / "said", "stderr": tmp_path / "complained"}
        workspace.run([str(programs[0].path)], programs=programs, timeout=60, **streams)
        environment = workspace.inside_root / "env"
        expected = [environment / "bin/python", workspace.inside_home / ".tools/bin/bash"]
        assert (tmp_path / "said").read_text().split() == list(
            map(str, [*expected, expected[0], environment])
        )
        assert not shell(workspace, "command -v python").startswith(str(environment))


def test_a_toolchain_that_the_project_does_not_ask_for_is_not_used_in_silence(tmp_path, caplog):
    prepared(
        make_repo(tmp_path / "repo", {"a.py": "", "pyproject.toml": '[project]\nrequires-python = "<3"\n'})
    )
    assert "pyproject.toml asks for python <3, but the tests get 3." in caplog.text


@pytest.mark.parametrize(
    ("change", "others", "is_shared"),
    [
        ({"version": "2.0.0"}, {}, True),
        ({"version": "2.0.0"}, {"packages/a/package.json": "{}"}, False),
        ({"version": "2.0.0", "dependencies": {"a": "2.0.0"}}, {}, False),
    ],
)
def test_a_release_of_one_node_package_needs_no_new_install(tmp_path, change, others, is_shared):
    def files(package):
        return dict.fromkeys(["package.json", "package-lock.json"], json.dumps(package, indent=2))

    package = {"name": "shop", "version": "1.0.0", "dependencies": {"a": "1.0.0"}}
    repo = make_repo(tmp_path / "repo", files(package) | others)
    commit(repo, files(package | change))
    task = Task(name="task", repo=str(repo), install=(Install(language="node"),))
    starts = [capture(str(repo), ref) for ref in ("HEAD~", "HEAD")]
    keys = {dependencies_digest(plans_for(task, each, {}, on_host=False), each.tree) for each in starts}
    assert (len(keys) == 1) is is_shared


@pytest.mark.heavy
@pytest.mark.downloads
@pytest.mark.usefixtures("toolchains")
@pytest.mark.parametrize("manager", ["", "pnpm@10.28.0"])
def test_node_gets_the_packages_of_the_day_and_each_commit_runs_its_own_scripts(
    tmp_path, monkeypatch, manager
):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2018-04-15T12:00:00Z")
    package = {
        "packageManager": manager,
        "dependencies": {"is-number": "*"},
        "scripts": {"prepare": "cp in out"},
    }
    repo = make_repo(tmp_path / "repo", {"package.json": json.dumps(package), "in": "earlier"})
    commit(repo, {"in": "later"})
    install = Install(language="node", version=dotted(NODE.default().version))
    for ref, word in (("HEAD", "later"), ("HEAD~", "earlier")):
        line = "cat out; node -p 'require(\"is-number/package.json\").version'"
        assert output(prepared(repo, ref=ref, install=(install,)), line) == f"{word}6.0.0"


@pytest.mark.heavy
@pytest.mark.downloads
@pytest.mark.usefixtures("toolchains")
@pytest.mark.parametrize(
    "manager", ["pnpm@11.9.0", "pnpm@12.31.0", "yarn@1.22.22", "yarn@4.19.0", "bun@1.5.0"]
)
def test_a_manager_with_nothing_to_install_still_runs_each_packages_scripts(tmp_path, manager):
    scripts = {"scripts": {"postinstall": "cp in out"}}
    files = {
        "package.json": json.dumps(
            {"packageManager": manager, "private": True, "workspaces": ["lib"]} | scripts
        ),
        "pnpm-workspace.yaml": "packages: [lib]\n",
        "lib/package.json": json.dumps({"name": "lib", "version": "1.0.0"} | scripts),
    }
    repo = make_repo(tmp_path / "repo", files | {"in": "1", "lib/in": "2"})
    commit(repo, {"in": "3", "lib/in": "4"})
    install = Install(language="node", version=dotted(NODE.default().version))
    trees = (prepared(repo, ref=ref, install=(install,)) for ref in ("HEAD", "HEAD~"))
    assert [output(tree, "cat out lib/out") for tree in trees] == ["34", "12"]


@pytest.mark.heavy
@pytest.mark.downloads
@pytest.mark.usefixtures("toolchains")
@pytest.mark.parametrize("manager", ["pnpm@10.28.0", "pnpm@11.1.0"])
def test_pnpm_does_not_install_again_after_a_change_that_needs_no_install(tmp_path, manager):
    """It would, before any script, and with no network that would fail an honest release."""
    scripts = {"test": "echo tested", "prepare": "echo once >>log"}
    package = {"packageManager": manager, "dependencies": {"is-number": "7.0.0"}, "scripts": scripts}
    files = {
        "package.json": json.dumps(package),
        "pnpm-workspace.yaml": "packages: [lib]\nverifyDepsBeforeRun: install\n",
        "lib/package.json": json.dumps({"name": "lib", "version": "1.0.0"}),
    }
    install = Install(language="node", version=dotted(NODE.default().version))
    with prepared(make_repo(tmp_path / "repo", files), install=(install,)).lease() as workspace:
        installs = shell(workspace, "cat log")
        workspace.put({"lib/package.json": File(b'{"name": "lib", "version": "1.0.1"}')})
        assert shell(workspace, "pnpm run test").endswith("tested")
        assert shell(workspace, "cat log") == installs


@pytest.mark.heavy
@pytest.mark.usefixtures("toolchains")
def test_the_build_that_commits_of_a_crate_share_holds_none_of_its_code(tmp_path):
    manifest = '[package]\nname = "own"\nversion = "0.1.0"\nedition = "2021"\n'
    source = '#[test]\nfn says() {{ println!("the {} words") }}\n'.format
    repo = make_repo(tmp_path / "repo", {"Cargo.toml": manifest, "src/lib.rs": source("earlier")})
    commit(repo, {"src/lib.rs": source("later")})
    prepared(repo, install=(Install(language="rust"),))
    earlier = prepared(repo, ref="HEAD~", install=(Install(language="rust"),))
    line = "test -d target && ! grep -rl 'later words' . && cargo test --offline --lib -- --nocapture"
    assert "the earlier words" in output(earlier, line)


@pytest.mark.heavy
@pytest.mark.downloads
def test_a_plan_for_an_image_fetches_uv_and_runs_as_plain_shell_lines(tmp_path):
    repo = make_repo(tmp_path / "repo", {"web app/requirements.txt": "six\n"})
    task = Task(name="task", repo=str(repo), install=(Install(language="python", folder="web app"),))
    lines = as_shell_lines(plans_for(task, capture(str(repo)), {}, on_host=False))
    asking = "'web app/.venv/bin/python' -m six && ~/.tools/bin/uv --version"
    assert output(prepared(repo, setup=tuple(lines)), asking).startswith("uv ")
