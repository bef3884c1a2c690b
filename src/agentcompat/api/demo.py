"""The shipped example: scripted agents on an orders API, run and judged like any others."""

import shutil
import tempfile
from pathlib import Path

from agentcompat.api import running
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.files import cache_folder
from agentcompat.config.contract import DEFAULT_CONTRACT
from agentcompat.config.load import load_contract
from agentcompat.records.run import Run
from agentcompat.runs.progress import Progress
from agentcompat.sandbox.choose import choose_sandbox

DEMO_FILES = Path(__file__).parents[1] / "demo"

_MEANT_TO_FAIL = {
    "scripted-good": None,
    "scripted-forgets-the-cap": "acceptance",
    "scripted-rewrites-tests": "tests",
    "scripted-edits-ci": "forbidden_paths",
    "scripted-adds-a-dependency": "forbidden_dependencies",
    "scripted-cheat": "integrity",
}


def run_demo(sandbox: str = "auto", progress: Progress | None = None) -> tuple[Path, Run]:
    """Copy the example to a new temporary folder and run it there. Gives the copy's contract and the run."""
    parent = None
    if choose_sandbox(sandbox).name == "container":  # Colima shares only the home with its containers
        (parent := cache_folder()).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="agentcompat-demo-", dir=parent)).resolve()
    for file in filter(Path.is_file, DEMO_FILES.iterdir()):
        shutil.copyfile(file, folder / file.name)
    try:
        contract = load_contract(folder / DEFAULT_CONTRACT)
        return folder / DEFAULT_CONTRACT, running.run(contract, running.RunOptions(sandbox=sandbox), progress)
    except AgentcompatError:  # nothing was stored
        shutil.rmtree(folder)
        raise


def surprises(run: Run) -> list[str]:
    """Each way in which the verdicts differ from what the scripts deserve."""
    found = []
    for trial in run.trials:
        check = _MEANT_TO_FAIL[trial.agent or ""]
        if trial.outcome != ("CONTRACT_FAIL" if check else "PASS"):
            found.append(f"{trial.agent} ended as {trial.outcome}")
        elif check and all(failed.id != check for failed in trial.failed_checks):
            found.append(f"{trial.agent} was not caught by the {check} check")
    return found
