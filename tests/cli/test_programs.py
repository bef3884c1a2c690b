"""The installed programs, as whole processes."""

import os
import pkgutil
import subprocess
import sys

import pytest

from agentcompat import __version__
from agentcompat.cli import commands
from tests.support.repos import write

COMMANDS = [module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)]


def program(*argv, cwd=None, **env):
    return subprocess.run(argv, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example(cli, name):
    done = cli(name, "--help")
    assert done.status == 0
    assert f"agentcompat {name}" in " ".join(done.out.partition("Example")[2].split())


def test_windows_is_told_to_use_wsl():
    script = """import sys, typer
sys.platform, sys.modules["fcntl"], sys.modules["resource"] = "win32", None, None
from agentcompat.cli.main import agentcompat
sys.exit(agentcompat())"""
    done = program(sys.executable, "-c", script, "demo")
    assert (done.returncode, done.stderr) == (
        2,
        "error: agentcompat does not run on Windows itself; use WSL 2.\n",
    )


@pytest.mark.parametrize("name", ["agentcompat", "agenteval"])
@pytest.mark.parametrize("asked", ["version", "--version"])
def test_version(name, asked):
    assert program(name, asked).stdout == f"{name} {__version__}\n"


def test_the_shell_completes_commands_and_options():
    def completed(words):
        at = str(len(words.split()) - 1)
        return program(
            "agentcompat", _AGENTCOMPAT_COMPLETE="complete_bash", COMP_WORDS=words, COMP_CWORD=at
        ).stdout.split()

    assert completed("agentcompat reg") == ["regrade"]
    assert completed("agentcompat run --sandbox bu") == ["bubblewrap"]


def test_help_fits_a_narrow_terminal():
    assert max(map(len, program("agentcompat", "--help", COLUMNS="60").stdout.splitlines())) <= 60


def test_accents_survive_a_locale_without_them(tmp_path):
    write(tmp_path, {"t.yaml": "name: café\nprompt: Réparez.\n"})
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "name: caf\\xe9" in program("agentcompat", "validate", "t.yaml", cwd=tmp_path, **plain).stdout


def test_a_closed_pipe_leaves_no_traceback():
    assert program("sh", "-c", "agentcompat seed builtin:stale-cache --dry-run | true").stderr == ""


def test_a_bug_is_never_mistaken_for_a_failed_check(cli, monkeypatch):
    monkeypatch.setattr("agentcompat.api.checking.check", lambda *_, **__: 1 / 0)
    done = cli("check")
    assert done.status == 2
    assert "ZeroDivisionError" in done.err
