import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.ecosystems.events import read_events
from agentcompat.ecosystems.go import results as golang
from agentcompat.ecosystems.recorder import Recorder
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.ecosystems.rust import results as cargo
from tests.support.repos import write
from tests.support.runners import printed, statuses

MAKEFILE = {"Makefile": "missing:\n\tnowhere\nfails:\n\tfalse\n"}
UNITTEST = {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("nowhere --all", "nowhere"),
        ("./Makefile", "Permission denied"),
        ("make missing", "nowhere"),
        ("make absent", "No rule"),
        ("python -S -m pytest", "No module named pytest"),
        ("pytest --nonsense", "unrecognized arguments"),
        ("cd nowhere && pytest", "cd"),
    ],
)
def test_a_command_that_cannot_start_says_why(observe, command, reason):
    assert reason in observe(MAKEFILE, command, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).could_not_start


@pytest.mark.heavy
def test_a_missing_npm_script_cannot_start(observe, toolchains):
    assert "Missing script" in observe({"package.json": "{}"}, "npm test").could_not_start


@pytest.mark.parametrize(
    "command",
    ["make fails", "python -c 'import nowhere'", "python -m json.tool --new", "echo 1 passed; exit 3"],
)
def test_an_unknown_runner_gives_only_its_exit_status(observe, command):
    run = observe(MAKEFILE, command)
    assert run.result.exit_code
    assert (run.could_not_start, run.runners, run.cases, run.canary) == (None, (), {}, "absent")


def test_a_missing_program_is_not_faked_by_its_shim(observe):
    assert printed(observe({}, "command -v pipenv || echo none")) == "none\n"


def test_the_time_limit_is_the_tasks(observe):
    run = observe({}, "sleep 600", timeout=0.2)
    assert (run.result.timed_out, run.could_not_start) == (True, None)


def test_folders_with_spaces_and_accents(observe, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(tmp_path / "my caché"))
    run = observe(UNITTEST, "PYTHONPATH=. python -m unittest")
    assert (statuses(run), run.canary) == ({"test_a.A.test_a": "passed"}, "failed")
    assert SuiteRun.from_stored(run.to_stored(tmp_path), tmp_path).cases == run.cases


FIELDS = st.dictionaries(
    st.sampled_from(["kind", "file", "name", "status", "line", "column", "message"]),
    st.sampled_from(["case", "load_error", "passed", "../..", "\0", "\ud800", "", 1, -1, None, []]),
)


@given(st.lists(FIELDS), st.binary())
def test_damaged_events_never_raise(tmp_path, events, noise):
    lines = [json.dumps(event).encode() for event in [{"kind": "start", "runner": "pytest"}, *events]]
    write(tmp_path, {"report": b"\n".join([*lines, noise])})
    recorder = Recorder(tmp_path, tmp_path)
    read_events(tmp_path / "report", recorder)
    assert recorder.stopped_early


PIECES = [
    "\n",
    " ",
    "\x16",
    "\0",
    "a",
    "a.rs",
    "/",
    "..",
    ": ",
    ": test",
    "ok ",
    "failed",
    "--- PASS: ",
    " (",
    "=== RUN",
]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=6, max_size=6))
def test_damaged_go_and_rust_reports_never_raise(tmp_path, texts):
    write(tmp_path, dict(zip(["about", "output", "canary", "sources", "list", "log"], texts, strict=True)))
    recorder = Recorder(tmp_path, tmp_path)
    golang.read_package(tmp_path, "x", recorder)
    cargo.read_target(tmp_path, "x", {}, recorder)
    cargo.read_doctests(tmp_path, {}, recorder)
    assert not recorder.canary_failed
