"""Runs Aider (tried with 0.86.2) as a `command` agent.

By itself, Aider exits 0 on every failure, commits, and leaves files behind.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

prompt, chat, log = (Path.home() / name for name in ("prompt", "chat.md", "events.jsonl"))
prompt.write_bytes(sys.stdin.buffer.read())
options = [
    "--yes-always",
    "--no-stream",
    "--no-pretty",
    "--no-auto-commits",
    "--no-gitignore",
    "--no-detect-urls",
    "--no-analytics",
    "--no-check-update",
    "--no-show-release-notes",
    "--no-show-model-warnings",
    "--input-history-file",
    "/dev/null",
]
options += ["--model", os.environ["AGENTCOMPAT_MODEL"], "--message-file", prompt]
options += ["--chat-history-file", chat, "--analytics-log", log]
if url := os.environ.get("AGENTCOMPAT_BASE_URL"):
    options += ["--openai-api-base", url]
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
status = subprocess.call(["aider", *options, *sys.argv[1:]])

events = map(json.loads, log.read_text().splitlines())
replies = [event["properties"] for event in events if event["event"] == "message_send"]
if any(reply["completion_tokens"] for reply in replies):
    report = {
        "input_tokens": sum(reply["prompt_tokens"] for reply in replies),
        "output_tokens": sum(reply["completion_tokens"] for reply in replies),
    }
else:  # the model never answered, so the error is Aider's own
    errors = re.findall(r"^> (litellm\..*)", chat.read_text(), re.MULTILINE)
    report = {"error": errors[-1] if errors else "the model did not answer"}
Path(os.environ["AGENTCOMPAT_REPORT"]).write_text(json.dumps(report))
sys.exit(status)
