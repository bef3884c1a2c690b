"""What the machine does to a command is not the command's failure."""

import threading

import pytest

from agentcompat.common.errors import InfraError
from agentcompat.common.machine import uptime
from agentcompat.sandbox import health
from tests.support.sandboxes import eventually

WAIT = "touch started; until [ -e go ]; do sleep 0.02; done"


def meanwhile(bench, act):
    def work():
        eventually((bench.work / "started").exists)
        act()
        (bench.work / "go").touch()

    threading.Thread(target=work).start()


@pytest.fixture
def sleep_an_hour(monkeypatch):
    return lambda: monkeypatch.setattr(health, "uptime", lambda: uptime() + 3600)


def test_time_spent_suspended_is_neither_a_timeout_nor_part_of_the_duration(bench, sleep_an_hour):
    meanwhile(bench, sleep_an_hour)
    finished = bench.run(f"{WAIT}; sleep 0.3").finished
    assert (finished.exit_code, (finished.finished_at - finished.started_at).seconds < 120) == (0, True)


def test_a_failure_after_a_suspension_is_the_machines(bench, sleep_an_hour):
    meanwhile(bench, sleep_an_hour)
    with pytest.raises(InfraError, match="was suspended"):
        bench.run(f"{WAIT}; false")


def test_a_disk_that_was_full_for_a_while_spoils_even_a_success(bench, monkeypatch):
    def is_full(folder):
        seen = folder == bench.work and (folder / "started").exists() and not (folder / "go").exists()
        if seen:
            (folder / "go").touch()
        return seen

    monkeypatch.setattr(health, "is_full", is_full)
    with pytest.raises(InfraError, match="disk was full"):
        bench.run(WAIT)


def test_a_paid_command_that_is_stopped_still_gives_its_result(bench):
    meanwhile(bench, bench.sandbox.stop)
    ran = bench.run("echo spent; touch started; sleep 600", paid=True)
    assert (ran.finished.machine_fault, ran.finished.exit_code) == ("stopped", None)
