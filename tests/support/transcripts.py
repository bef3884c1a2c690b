"""Transcripts made up for a test."""

from agentcompat.records.attempt import Step


def call(tool, failed=False, output="", **arguments):
    return tool, arguments, failed, output


def shell(line, failed=False):
    return call("shell", failed, command=line)


def steps_of(*calls, prompt="Fix it."):
    """Each of `calls` is a `call`, or a shell line that succeeds."""
    steps = [Step(kind="prompt", text=prompt)]
    for number, each in enumerate(calls):
        tool, arguments, failed, output = shell(each) if isinstance(each, str) else each
        steps.append(Step(kind="tool_call", tool=tool, call_id=str(number), arguments=arguments))
        steps.append(Step(kind="tool_result", call_id=str(number), text=output, failed=failed))
    return steps


def write_transcript(folder, steps):
    file = folder / "transcript.jsonl"
    file.write_text("".join(f"{step.model_dump_json(exclude_none=True)}\n" for step in steps))
    return file
