"""What bubblewrap shows of the user's files: the toolchains on PATH, and nothing beside them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from agentcompat.common.errors import InfraError
from agentcompat.sandbox.command import Mount, Program
from tests.support.components import component
from tests.support.sandboxes import Bench
from tests.support.toolchains import toolchains  # noqa: F401


@pytest.fixture
def bench(tmp_path):
    return Bench("bubblewrap", tmp_path)


def lay_out(files):
    """In the home. Text that starts with `->` makes a link, and `#!` a shell script."""
    for name, text in files.items():
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text.startswith("->"):
            path.symlink_to(text[2:].replace("~", str(Path.home())))
        else:
            path.write_text(text.replace("#!", "#!/bin/sh\n").replace("~", str(Path.home())) + "\n")
            path.chmod(0o755 if text.startswith("#!") else 0o644)


CASES = {
    "own bin": ("bin", {"bin/tool": "#!echo works", "lib/notes": "private", "bin/diary": "->~/diary"}),
    "pipx": (
        ".local/bin",
        {
            ".local/bin/tool": "->~/.local/share/pipx/tool/bin/tool",
            ".local/share/pipx/tool/pyvenv.cfg": "home = ~/.local/share/uv/3.12/bin",
            ".local/share/pipx/tool/bin/tool": "#!~/.local/share/pipx/tool/bin/python",
            ".local/share/pipx/tool/bin/python": "->~/.local/share/uv/3.12/bin/python3",
            ".local/share/uv/3.12": "->3.12.1",
            ".local/share/uv/3.12.1/bin/python3": "#!cat ~/.local/share/uv/3.12/lib/os.py",
            ".local/share/uv/3.12.1/lib/os.py": "works",
            ".local/share/uv/credentials": "private",
            ".local/share/keyrings/login": "private",
        },
    ),
    "link into a project": (
        ".local/bin",
        {".local/bin/tool": "->../../code/tool.sh", "code/tool.sh": "#!echo works", "code/.env": "private"},
    ),
    "a project's bin": (
        "code/bin",
        {"code/bin/tool": "#!cat ~/code/lib/x", "code/lib/x": "works", "code/.env": "private"},
    ),
    "rustup": (
        ".cargo/bin",
        {
            ".cargo/bin/rustup": '#!cat "$RUSTUP_HOME/toolchains/stable"',
            ".cargo/bin/tool": "->rustup",
            ".rustup/toolchains/stable": "works",
            ".cargo/credentials.toml": "private",
        },
    ),
    "pyenv": (
        ".pyenv/shims",
        {".pyenv/shims/tool": '#!cat "$PYENV_ROOT/versions/3"', ".pyenv/versions/3": "works"},
    ),
    "npm globals": (
        ".nvm/v22/bin",
        {
            ".nvm/v22/bin/tool": "->../lib/node_modules/tool/cli",
            ".nvm/v22/lib/node_modules/tool/cli": "#!cat ~/.nvm/v22/lib/node_modules/helper/x",
            ".nvm/v22/lib/node_modules/helper/x": "works",
            ".nvm/v22/etc/npmrc": "private",
        },
    ),
    "conda": (
        "conda/bin",
        {
            "conda/bin/tool": "#!cat ~/conda/conda-meta/x",
            "conda/conda-meta/x": "works",
            "conda/.condarc": "private",
        },
    ),
    "Codex's standalone installer": (
        ".local/bin",
        {
            ".local/bin/tool": "->~/.codex/packages/standalone/current/bin/codex",
            ".codex/packages/standalone/current": "->releases/1.2.3-linux",
            ".codex/packages/standalone/releases/1.2.3-linux/codex-package.json": "{}",
            ".codex/packages/standalone/releases/1.2.3-linux/codex-path/rg": "#!echo works",
            ".codex/packages/standalone/releases/1.2.3-linux/bin/codex": (
                "#!~/.codex/packages/standalone/releases/1.2.3-linux/codex-path/rg"
            ),
            ".codex/auth.json": "private",
        },
    ),
    "java behind a link": (
        ".sdkman/java/current/bin",
        {
            ".sdkman/java/current": "->21",
            ".sdkman/java/21/bin/tool": "#!cat ~/.sdkman/java/current/conf/x",
            ".sdkman/java/21/lib/jvm.cfg": "",
            ".sdkman/java/21/conf/x": "works",
        },
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_toolchain_works_and_shows_nothing_else(bench, monkeypatch, case):
    folder, files = CASES[case]
    lay_out({**files, "diary": "private", "loop": "->loop"})
    home = Path.home()
    monkeypatch.setenv("PATH", f"{home / folder}:{home}:{home}/gone:{home}/loop:.:/usr/bin:/bin")
    assert bench.output(f"tool && ! grep -Rs private {home}") == "works\n"


def test_program_off_the_path_is_brought_in(bench):
    lay_out({"next/node_modules/.bin/tool": "->../tool/cli", "next/node_modules/tool/cli": "#!echo works"})
    tool = Path.home() / "next/node_modules/.bin/tool"
    assert bench.output([tool], programs=(Program(tool),)) == "works\n"


def test_toolchain_never_covers_the_workspace(bench, monkeypatch):
    lay_out(
        {
            "code/bin/tool": "#!echo original",
            "code/lib/x": "original",
            "env/conda-meta/x": "",
            "env/bin/x": "",
        }
    )
    code, nested = Path.home() / "code", Path.home() / "env/src/code"
    nested.mkdir(parents=True)
    monkeypatch.setenv("PATH", f"{code}/bin:{Path.home()}/env/bin:/usr/bin:/bin")
    (bench.work / "lib").mkdir()
    (bench.work / "lib/x").write_text("patched\n")
    mounts = (Mount(bench.work, code, writable=True), Mount(bench.work, nested, writable=True))
    assert (
        bench.output(f"cat {code}/lib/x {nested}/lib/x; ls {code}", mounts=mounts)
        == "patched\npatched\nlib\n"
    )


def test_mounted_environment_gets_its_base_interpreter(bench, tmp_path, monkeypatch):
    environment = tmp_path / "borrowed"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    line = f"{environment}/bin/python -c 'import json, sys; print(sys.prefix)'"
    assert bench.output(line, mounts=(Mount(environment, environment),)) == f"{environment}\n"


def test_links_that_a_command_could_have_made_are_not_followed(bench):
    lay_out({"script": "#!echo private"})
    (bench.work / "bin").mkdir()
    (bench.work / "bin/tool").symlink_to(Path.home() / "script")
    assert bench.run("tool", path_first=(bench.work / "bin",)).finished.exit_code == 127


def test_hidden_path_inside_a_toolchain(bench, monkeypatch):
    lay_out({"env/conda-meta/x": "", "env/bin/x": "", "env/lib/tasks/solution": "private"})
    monkeypatch.setenv("PATH", f"{Path.home()}/env/bin:{os.environ['PATH']}")
    tasks = Path.home() / "env/lib/tasks"
    assert bench.output(f"ls {tasks}") == "solution\n"
    assert bench.output(f"ls {tasks}", hidden=(tasks,)) == ""


@pytest.mark.heavy
@pytest.mark.usefixtures("toolchains")
def test_real_toolchains(bench):
    (bench.work / "main.rs").write_text('fn main() { println!("rust") }')
    out = bench.output("node -p '\"node\"' && npm -v >&2 && go list fmt && rustc main.rs && ./main")
    assert out == "node\nfmt\nrust\n"


@pytest.mark.heavy
def test_mise_keeps_the_default_version_and_the_projects_own(bench, monkeypatch):
    installs = ".local/share/mise/installs/node"
    lay_out(
        {
            **{f"{installs}/{number}.1.0/bin/node": f"#!echo {number} $TOKEN" for number in (20, 22)},
            ".config/mise/config.toml": '[tools]\nnode = "22"\n[env]\nTOKEN = "private"',
            "system/node": "#!echo the system",
        }
    )
    home = Path.home()
    subprocess.run([component("mise/bin/mise"), "reshim"], cwd=home, check=True)
    monkeypatch.setenv("PATH", f"{home}/.local/share/mise/shims:{home}/system:/usr/bin:/bin")
    assert bench.output(f"node && ! grep -rs private {home}") == "22\n"
    (bench.work / "mise.toml").write_text('[tools]\nnode = "20"\n')
    assert bench.output("node") == "20\n"
    lay_out({".config/mise/config.toml": "[tools"})
    with pytest.raises(InfraError, match="mise ls --current"):
        Bench("bubblewrap", bench.folder).run("node")
