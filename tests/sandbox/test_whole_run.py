"""Conformance: a sandbox's settings, from the contract to the result."""

import json

import yaml

from tests.support.repos import make_repo, write

AGENTS = {
    "good": "test -e /tmp/service && test -e built && echo fixed >app.txt",
    "greedy": """perl -e '$x .= "x" x 1e6 for 1 .. 300; sleep 600'""",
}


def test_setup_services_limits_and_image(confined, cli, tmp_path):
    repo = make_repo(tmp_path / "repo", {"app.txt": "broken\n", ".gitignore": "built\n"})
    contract = {
        "candidates": list(AGENTS),
        "agents": {name: {"command": ["sh", "-c", line]} for name, line in AGENTS.items()},
        "image": confined.image,
        "limits": {"memory": "64MiB"},
        "setup": "touch built",
        "services": [{"command": "touch /tmp/service", "ready": "test -e /tmp/service"}],
        "verification": {"test_command": "test -e /tmp/service && grep fixed app.txt"},
        "tasks": ["task.yaml"],
    }
    write(
        repo, {"agent-contract.yaml": yaml.safe_dump(contract), "task.yaml": "name: fix\nprompt: Fix it.\n"}
    )
    ran = cli("run", "--sandbox", confined.sandbox.name, "--json-output", tmp_path / "result.json", cwd=repo)
    assert ran.status == 2, ran.text
    trials = {trial["agent"]: trial for trial in json.loads((tmp_path / "result.json").read_text())["trials"]}
    assert trials["good"]["outcome"] == "PASS", ran.text
    assert trials["good"]["environment"]["sandbox"] == confined.sandbox.name
    assert trials["good"]["environment"].get("image") == confined.sandbox.probe(confined.image)
    assert (trials["greedy"]["outcome"], trials["greedy"]["execution"]["limit_hit"]) == (
        "AGENT_ERROR",
        "memory",
    )
    assert "memory" in ran.text
