"""A plug-in for an imaginary agent CLI, `robot`, which prints an event on each line as JSON."""

from agentcompat.agents.adapter import Adapter, Launch


class Robot(Adapter):
    program = "robot"
    permissions = "every tool without approval"

    def prepare(self):
        """Must start nothing: it is also called before the run, to check the credential."""
        if not (key := self.variable("ROBOT_KEY")):
            raise self.no_credential("Set ROBOT_KEY.")
        return Launch(
            arguments=("--json", *self.model_option()),
            env={"ROBOT_KEY": key},
            secrets=(key,),
            hosts=("robot.example.com",),
        )

    def execute(self, session):
        session.run(self.read)

    def read(self, event, account):
        if event["type"].text == "done":
            account.say(event["text"].text)
            account.completed = True
        elif event["type"].text == "error":
            account.fail(event["message"].text, event["status"].count)
