"""`doctor --live`: one tiny, paid attempt, to learn that an agent's login, model, tools and cost all work."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from agentcompat.agents.attempt import attempt
from agentcompat.agents.preflight import reports
from agentcompat.authoring.doctor import Finding
from agentcompat.common.cache import remove
from agentcompat.common.digest import digest
from agentcompat.common.errors import AgentcompatError
from agentcompat.common.files import cache_folder
from agentcompat.common.temporary import temporary_folder
from agentcompat.config.agent import Agent
from agentcompat.config.contract import Price
from agentcompat.config.task import Task
from agentcompat.git.program import git
from agentcompat.git.task_start import start_of
from agentcompat.records.attempt import Attempt
from agentcompat.runs.pricing import priced
from agentcompat.sandbox.command import Sandbox
from agentcompat.workspace.prepared import prepare

_MOST_SECONDS = 120
_VARIABLE, _FILE = "AGENTCOMPAT_PROOF", "agentcompat-proof"
# Only a command can know the variable's value, so a file that the model writes itself proves nothing.
COMMAND = f'echo "${_VARIABLE}" > {_FILE}'
_PROMPT = f"This only tests the connection. Run this shell command, do nothing else, and say OK:\n\n{COMMAND}"


@contextmanager
def empty_task(image: str | None) -> Iterator[Task]:
    """A task in an empty repository, for trying an agent where there is no contract."""
    with temporary_folder() as folder:
        git("init", "--quiet", folder)
        author = ("-c", "user.name=agentcompat", "-c", "user.email=agentcompat@localhost")
        git("-C", folder, *author, "commit", "--quiet", "--allow-empty", "--message=Start")
        yield Task(name="live", repo=str(folder), image=image)


def try_live(agent: Agent, task: Task, sandbox: Sandbox, prices: Mapping[str, Price]) -> Finding:
    subject, proof = f"live {agent.name}", str(secrets.randbelow(10**9) + 10**9)
    changes = {
        "env": {**agent.settings.env, _VARIABLE: proof},
        "timeout": min(agent.settings.timeout, _MOST_SECONDS),
    }
    agent = replace(agent, settings=agent.settings.model_copy(update=changes))
    evidence = cache_folder() / "live" / digest(agent.name)[:12]
    try:
        remove(evidence)
        made = attempt(prepare(task, start_of(task), sandbox), agent, evidence, _PROMPT)
    except (AgentcompatError, OSError) as error:
        return Finding("fail", subject, str(error))
    made = priced(made, prices, agent.settings.model)
    output = f"\nIts output is in {evidence}" if made.execution else ""
    if made.failure:
        return Finding("fail", subject, f"{made.cause or made.failure}: {made.message}{output}")
    model, (is_priced, spending) = made.model or "its model", _spending(agent, made)
    if not _ran_command(made, proof):
        # Some programs, such as Aider, only edit files.
        return Finding(
            "note" if agent.adapter == "command" else "fail",
            subject,
            f"{model} answered, but did not run the command; check that its tools are allowed. {spending}"
            f"\nIt said: {(made.final_message or 'nothing')[-300:]}{output}",
        )
    seconds = made.execution.seconds if made.execution else 0
    return Finding(
        "ok" if is_priced else "note", subject, f"{model} ran a command in {seconds:.0f} s. {spending}"
    )


def _ran_command(made: Attempt, proof: str) -> bool:
    return _FILE in made.ignored_files or bool(made.patch and proof.encode() in made.patch.read_bytes())


def _spending(agent: Agent, made: Attempt) -> tuple[bool, str]:
    """Whether a run would know its cost, and the words for that."""
    usage = made.usage
    tokens = f"{(usage.input_tokens or 0) + (usage.output_tokens or 0):,} tokens"
    if usage.cost_usd is not None:
        plan = " at API prices, on a login" if usage.subscription else ""
        return True, f"{tokens}, ${usage.cost_usd:.4f}{plan}."
    if usage.input_tokens is not None:
        return False, f"{tokens}, at an unknown price; add {made.model or 'its model'} to `prices`."
    verb = "reported" if reports(agent) else "reports"
    return False, f"It {verb} no tokens, so its cost is unknown and --max-cost cannot limit it."
