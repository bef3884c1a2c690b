import json

import pytest

from tests.support.runs import FIX, Project, reporting


@pytest.fixture
def project(tmp_path):
    agents = {name: f"{FIX}; {reporting(cost_usd=cost)}" for name, cost in (("old", 0.1), ("new", 0.3))}
    return Project(tmp_path).contract(agents, baseline="old", gate="regression", trials=4)


def test_a_dearer_agent_fails_the_gate_until_the_limit_is_raised(project, cli):
    project.edit(max_increase={"cost_usd": "20%"})
    done = cli("run", "--json-output", "result.json", cwd=project.folder)
    assert done.status == 1, done.text
    assert "new is over the `max_increase` of 20%: it costs 200% more (200 to 200) than old." in done.out
    metrics = json.loads((project.folder / "result.json").read_text())["comparisons"][0]["metrics"]
    assert (metrics["changed_lines"]["ratio"], metrics["tool_calls"]["ratio"]) == (1, None)
    project.edit(max_increase={"cost_usd": "250 %"})
    assert (cli("report").status, cli("regrade", "latest").status) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"max_increase": {"cost_usd": 20}}, "write it with its sign, such as 20%"),
        ({"max_increase": {"seconds": "-5%"}}, "a percentage from 0% up"),
        ({"max_increase": {"cost": "5%"}}, "did you mean 'cost_usd'?"),
        ({"max_increase": {"cost_usd": "5%"}, "gate": "all"}, "add `gate: regression`"),
    ],
)
def test_a_limit_that_cannot_work_is_refused_before_any_agent_starts(project, cli, settings, said):
    done = cli("run", cwd=project.edit(**settings).folder)
    assert (done.status, project.launched) == (2, [])
    assert said in done.err and "agent-contract.yaml:" in done.err
