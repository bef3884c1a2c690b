"""`python -m tests.support.first_verdict AGENTCOMPAT CODEX`: an installed copy drives real Codex to a PASS."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.repos import make_repo, write
from tests.support.scripted_model import KEY, ScriptedModel

agentcompat, codex = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder, ScriptedModel("echo fixed > app.txt") as model:
    repo = make_repo(Path(folder), {"app.txt": "broken\n"})
    contract = {
        "candidates": ["codex"],
        "agents": {"codex": {"program": codex, "base_url": model.url, "model": "scripted"}},
        "verification": {"test_command": "grep -x fixed app.txt"},
        "tasks": ["task.yaml"],
    }
    write(
        repo, {"agent-contract.yaml": json.dumps(contract), "task.yaml": "name: fix\nprompt: Fix app.txt.\n"}
    )
    sys.exit(subprocess.call([agentcompat, "run"], cwd=repo, env=os.environ | {"CODEX_API_KEY": KEY}))
