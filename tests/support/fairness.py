"""A task's fairness, from its files alone."""

from agentcompat.authoring.fairness.check import Fairness
from agentcompat.common.files import File
from agentcompat.config.task import Task
from agentcompat.git.change import Change
from agentcompat.git.start import capture
from tests.support.repos import make_repo

SHA = "1234567890123456789012345678901234567890"


def files(texts):
    return {path: File(text.encode()) for path, text in texts.items()}


def fairness_of(folder, before, solution, hidden):
    start = capture(str(make_repo(folder / "repo", {"README": "", **before})))
    task = Task(name="task", repo=str(folder / "repo"), hidden_tests=files(hidden))
    return Fairness(task, Change(start, files(solution)), SHA)
