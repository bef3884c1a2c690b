"""The sections that contracts and tasks have in common."""

from pydantic import ByteSize, Field, PositiveInt

from agentcompat.config.globs import Glob
from agentcompat.config.model import Filled, Model, Seconds, Several, Variable
from agentcompat.config.rules import added_up


class Service(Model):
    command: Filled = Field(description="A shell line that starts the service.")
    ready: Filled | None = Field(
        None, description="A shell line that succeeds once it is up. Default: wait ten seconds for a socket."
    )
    timeout: Seconds = Field(60, description="Seconds to wait for `ready`.")


class Limits(Model):
    memory: ByteSize | None = Field(
        None, ge=16 * 1024 * 1024, description="For each command with its services, such as `4GiB`."
    )
    processes: PositiveInt | None = Field(None, description="Processes and threads, for each command.")


class Verification(Model):
    test_command: Several[Filled] = Field((), description="Shell lines that run the tests.")
    build_command: Several[Filled] = Field((), description="Shell lines to run before the tests.")
    junit: Several[Glob] = Field((), description="Globs of JUnit reports, for a runner that is not built in.")
    timeout: Seconds = Field(300, description="Seconds for each command.")
    known_failures: Several[Filled] = Field(
        (), description="Tests, classes, files or whole commands whose failure is set aside."
    )
    protected: Several[Glob] = Field(
        (), description="More paths to put back as at the start commit before testing."
    )
    unprotected: Several[Glob] = Field((), description="Paths that look like tests but are product code.")
    env: dict[Variable, str] = Field({}, description="Variables for the commands, and for the agent.")

    def overridden_by(self, task: "Verification") -> "Verification":
        # An empty list of commands must not switch off a check that the contract requires.
        chosen = {name: value for name, value in task if name in task.model_fields_set and value}
        shared = {
            "env": self.env | task.env,
            **{
                name: added_up(getattr(self, name), getattr(task, name))
                for name in ("known_failures", "protected", "unprotected")
            },
        }
        return self.model_copy(update=chosen | shared)
