"""A name for all that decides a verdict, so that verdicts under different rules are never pooled."""

from agentcompat.common.digest import digest
from agentcompat.config.task import Task

# Raise this with any change that can give the same patch another verdict, or that alters a cached start run.
JUDGE_VERSION = 4


def policy_parts(task: Task, commit: str) -> dict[str, str]:
    parts = {
        "commit": commit,
        "rules": (task.rules, sorted(task.editable_tests)),
        "commands": (task.verification, task.install, task.setup, task.services, task.image, task.limits),
        "hidden tests": (task.hidden_tests, task.acceptance_commands, *task.inline_tests),
        "rubric": task.rubric,
        # These say which of the tests that already fail are to be fixed.
        "judge": (JUDGE_VERSION, bool(task.prompt), task.solution),
    }
    return {name: digest(value)[:16] for name, value in parts.items()}
