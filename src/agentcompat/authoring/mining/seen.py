"""Read an observation's commands as one."""

from agentcompat.common.logs import last_lines, tail
from agentcompat.ecosystems.results import SuiteRun
from agentcompat.judge.observations import Observation


def all_succeeded(seen: Observation) -> bool:
    return all(run.result.succeeded for run in seen.suites.values())


def passing(seen: Observation) -> set[str]:
    return {test for test, case in seen.cases().items() if case.passed}


def not_passing(seen: Observation) -> dict[str, str]:
    """What each test that failed, and each file that did not load, said."""
    unloaded = {key: message for run in seen.suites.values() for key, message in run.load_errors.items()}
    return unloaded | {test: case.message for test, case in seen.cases().items() if case.failed}


def last_error_line(run: SuiteRun) -> str:
    return last_lines(tail(run.result.stderr), 1)[:200]


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:200]
