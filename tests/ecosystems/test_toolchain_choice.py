import datetime
import os

import pytest

from agentcompat.common.errors import InfraError
from agentcompat.config.install import Install
from agentcompat.ecosystems.install_plan import InstallRequest, plan_install
from agentcompat.ecosystems.node.versions import in_range
from agentcompat.ecosystems.project import Folder
from agentcompat.ecosystems.toolchain import dotted
from agentcompat.git.start import capture
from tests.support.repos import make_repo, write

# Each program only says which version it is. The first of a language is the one on PATH.
INSTALLED = {
    "bin/python3": "3.11.7",
    ".pyenv/versions/3.7.16/bin/python3": "3.7.16",
    ".asdf/installs/python/3.9.18/bin/python3": "3.9.18",
    ".local/share/mise/installs/python/3.12.1/bin/python3": "3.12.1",
    "bin/python3.13": "3.13.0",
    "bin/node": "v20.20.2",
    ".nvm/versions/node/v16.20.0/bin/node": "v16.20.0",
    ".volta/tools/image/node/22.11.0/bin/node": "v22.11.0",
    "bin/go": "go1.20.3",
    "sdk/go1.23.1/bin/go": "go1.23.1",
}


@pytest.fixture
def planned(tmp_path, monkeypatch):
    home = tmp_path / "home"
    write(home, {path: f"#!/bin/sh\necho {version}\necho $0\n" for path, version in INSTALLED.items()})
    (home / "bin/git").symlink_to("/usr/bin/git")

    def plan(language, files, date=None, **keys):
        tree = capture(
            str(make_repo(tmp_path / "repo", {"package.json": "{}", "Cargo.toml": "", **files}))
        ).tree
        for name in [name for name in os.environ if name.endswith(("_ROOT", "_DIR", "_HOME", "_TOOL_CACHE"))]:
            monkeypatch.delenv(name)
        for name, value in {"HOME": home, "PATH": home / "bin", "UV_PYTHON_DOWNLOADS": "never"}.items():
            monkeypatch.setenv(name, str(value))
        install, day = Install(language=language, **keys), date and datetime.date.fromisoformat(date)
        return plan_install(
            InstallRequest(folder=Folder(tree), install=install, date=day, on_host=True, variables={})
        )

    return plan


def requiring(text):
    return {"pyproject.toml": f'[project]\nrequires-python = "{text}"\n'}


@pytest.mark.parametrize(
    ("language", "files", "date", "version", "caveat"),
    [
        ("python", {}, None, "3.11.7", ""),
        ("python", requiring(">=3.12"), None, "3.12.1", ""),
        ("python", requiring("<3.11"), None, "3.9.18", ""),
        ("python", {"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.13"\n'}, None, "3.13.0", ""),
        ("python", {"setup.cfg": "[options]\npython_requires = >=3.13\n"}, None, "3.13.0", ""),
        ("python", {".python-version": "\ufeff# ours\r\n3.9\r\n"}, None, "3.9.18", ""),
        ("python", {".python-version": "3.9", **requiring(">=3.10")}, None, "3.11.7", ""),
        (
            "python",
            {".tool-versions": "python 3.12.4\n"},
            None,
            "3.12.1",
            "3.12.4, which .tool-versions asks for",
        ),
        ("python", {}, "2021-12-01", "3.9.18", ""),
        ("python", {}, "2017-04-01", "3.9.18", "from the time of 3.8"),
        ("node", {}, None, "20.20.2", ""),
        ("node", {".nvmrc": "v22\n"}, None, "22.11.0", ""),
        ("node", {".nvmrc": "lts/gallium\n"}, None, "16.20.0", ""),
        ("node", {"mise.toml": '[tools]\nnode = "22"\n'}, None, "22.11.0", ""),
        ("node", {"package.json": '{"engines": {"node": "^16 || >= 22.1"}}'}, None, "16.20.0", ""),
        ("node", {}, "2022-03-01", "16.20.0", ""),
        ("go", {"go.mod": "module m\ngo 1.19\n"}, None, "1.20.3", ""),
        ("go", {"go.mod": "module m\ngo 1.22.0\n"}, None, "1.23.1", ""),
    ],
)
def test_a_commit_gets_the_toolchain_that_it_asks_for(planned, language, files, date, version, caveat):
    plan = planned(language, files, date)
    assert dotted(plan.toolchain.version) == version
    assert [caveat in each for each in plan.caveats] == [True] * bool(caveat)


@pytest.mark.parametrize(
    ("language", "files", "said"),
    [
        (
            "python",
            requiring(">=3.99"),
            r"pyproject.toml asks for Python >=3.99, and this machine has 3.7.16, 3.9",
        ),
        (
            "node",
            {".nvmrc": "24"},
            r".nvmrc asks for Node 24, and this machine has 16.20.0, 20.20.2, 22.11.0",
        ),
        ("go", {"go.mod": "go 1.99"}, "go.mod asks for Go >=1.99"),
        (
            "rust",
            {"rust-toolchain.toml": '[toolchain]\nchannel = "1.70"'},
            "rust-toolchain.toml asks for Rust 1.70",
        ),
    ],
)
def test_a_missing_toolchain_is_named(planned, language, files, said):
    with pytest.raises(InfraError, match=said):
        planned(language, files)


def test_the_contract_overrules_the_project(planned):
    assert planned("node", {".nvmrc": "24"}, version="22").toolchain.version == (22, 11, 0)


@pytest.mark.parametrize(
    ("text", "admitted"),
    [
        (">=18", [18, 20, 22]),
        (">18", [20, 22]),
        ("18.x || 22.x", [18, 22]),
        (">= 16.14.0 < 21", [18, 20]),
        ("16 - 18", [16, 18]),
        ("^20.5.0 || ~22.3", [22]),
        ("*", [16, 18, 20, 22]),
    ],
)
def test_ranges_are_read_as_npm_reads_them(text, admitted):
    assert [major for major in (16, 18, 20, 22) if in_range((major, 3, 1), text)] == admitted
