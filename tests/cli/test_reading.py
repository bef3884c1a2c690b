"""`report`, `compare` and `history`, over stored runs."""

import json
import shutil
import webbrowser

import pytest

from agentcompat.analysis import index
from agentcompat.common.files import cache_folder
from agentcompat.records.attempt import Environment
from agentcompat.runs.store import RunWriter, read_plan
from tests.support.trials import matrix, run_of, stored, trial

GOOD, BAD = "PPPP PPPF PPPP", "FFFF FFFF FFPF"
STRICTER = {"policy": "stricter", "policy_parts": {"rules": "2"}}


@pytest.fixture
def save(tmp_path):
    def store(day, outcomes, agent="new", plan=None, **fields):
        return stored(tmp_path, run_of(matrix(agent, outcomes, **fields), day=day, **plan or {}))

    return store


@pytest.fixture
def ask(cli, tmp_path):
    def call(*arguments):
        file = tmp_path / "answer.json"
        file.unlink(missing_ok=True)
        invocation = cli(*arguments, "--json-output", file, cwd=tmp_path)
        invocation.json = json.loads(file.read_text()) if file.exists() else None
        return invocation

    return call


def test_report_reads_an_id_the_latest_or_a_folder_from_elsewhere(save, ask, tmp_path):
    save(1, "P")
    elsewhere = shutil.move(save(2, "T"), tmp_path / "downloaded")
    save(3, "F")
    answers = [ask("report", *name) for name in ([], ["latest"], ["run-1"], [elsewhere])]
    assert [(each.json["run_id"], each.status) for each in answers] == [
        ("run-3", 1),
        ("run-3", 1),
        ("run-1", 0),
        ("run-2", 2),
    ]


def test_report_looks_beside_the_contract(save, cli, tmp_path):
    save(1, "P")
    (tmp_path / "contract.yaml").write_text("no longer: [valid")
    (tmp_path / "sub").mkdir()
    assert cli("report", "--contract", "../contract.yaml", cwd=tmp_path / "sub").status == 0
    assert "no such file" in cli("report", "--contract", "absent.yaml").err
    assert "no runs are stored" in cli("report").err


def test_an_interrupted_run_does_not_pass(save, ask):
    save(1, "PP PN")
    answer = ask("report")
    assert (answer.status, answer.json["agents"][0]["outcomes"]) == (2, {"PASS": 3, "NOT_RUN": 1})


def test_report_opens_the_page(save, cli, tmp_path, monkeypatch):
    folder, opened = save(1, "P"), []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    answer = cli("report", "--open", cwd=tmp_path)
    assert opened == [(folder / "report.html").as_uri()]
    assert "run-1" in (folder / "report.html").read_text()
    assert "No browser was found" in answer.err


@pytest.mark.parametrize(
    ("before", "after", "status", "conclusion"),
    [
        (GOOD, BAD, 1, "worse"),
        (GOOD, "AAAA TTTT AATT", 1, "worse"),
        (BAD, GOOD, 0, "better"),
        (BAD, BAD, 0, "undecided"),
        ("P", "F", 2, "undecided"),
        (GOOD, "IIII IIII IIII", 2, "undecided"),
    ],
)
def test_compare(save, ask, before, after, status, conclusion):
    save(1, before)
    save(2, after)
    answer = ask("compare", "run-1", "latest")
    assert (answer.status, answer.json["comparisons"][0]["conclusion"]) == (status, conclusion)


def test_compare_says_what_differed(save, ask):
    for day, outcomes in ((1, GOOD), (2, BAD)):
        environment = Environment(
            sandbox="none", packages={"flask": f"3.{day}", "same": "1"}, instructions={"AGENTS.md": f"d{day}"}
        )
        save(day, outcomes, agent_version=f"{day}.0", environment=environment, agent_digest=str(day))
    assert ask("compare", "run-1", "run-2").json["comparisons"][0]["changes"]["environment"] == [
        "CLI version 1.0 -> 2.0",
        "instructions AGENTS.md d1 -> d2",
        "the agent's settings or prompt",
        "package flask 3.1 -> 3.2",
    ]


def test_compare_never_pools_different_policies(save, ask):
    save(1, GOOD, policy_parts={"rules": "1"})
    save(2, BAD, **STRICTER)
    answer = ask("compare", "run-1", "run-2")
    assert (answer.status, answer.json["comparisons"][0]["difference"]) == (2, None)
    assert "the policy differs in: rules" in answer.out
    assert "agentcompat regrade" in answer.out


def test_compare_chooses_agents(save, ask, tmp_path):
    stored(tmp_path, run_of(matrix("old", GOOD) + matrix("new", BAD), day=1))
    save(2, GOOD + " PPPP", agent="other")
    save(3, BAD, agent="another")
    assert "give --baseline one of old, new" in ask("compare", "run-1", "run-2").err
    assert "has no agent 'nobody'" in ask("compare", "run-1", "run-2", "--baseline", "nobody").err
    chosen = ask("compare", "run-1", "run-2", "--baseline", "new")
    assert chosen.json["comparisons"][0]["conclusion"] == "better"
    assert chosen.json["notices"] == [
        "Not compared, of run run-1: old.",
        "Not compared, of run run-2: task-3.",
    ]
    assert ask("compare", "run-2", "run-3").status == 1
    assert ask("compare", "run-1", "run-1").status == 0
    assert ask("compare", "run-1", "run-1", "--baseline", "old", "--candidate", "new").status == 1


def test_history_names_the_run_in_which_a_regression_arrived(save, ask):
    for day in range(1, 7):
        save(day, GOOD if day < 4 else BAD, agent_version="1.0" if day < 4 else "2.0", model="m")
    answer = ask("history")
    (agent,) = answer.json["agents"]
    assert [(each["run_id"], each["changes"]["environment"]) for each in agent["regressions"]] == [
        ("run-4", ["CLI version 1.0 -> 2.0"])
    ]
    assert [(each["agent_version"], each["passed"], each["valid"]) for each in agent["trends"]] == [
        ("1.0", 33, 36),
        ("2.0", 3, 36),
    ]
    assert (answer.status, "new regressed in run run-4" in answer.out) == (0, True)
    assert len(ask("history", "--last", "2").json["agents"][0]["points"]) == 2


def test_history_finds_a_regression_by_the_baseline_when_every_run_has_its_own_commit(ask, tmp_path):
    for day, outcomes in enumerate((GOOD, GOOD, BAD, GOOD, BAD)):
        policy = {"policy": f"policy-{day}", "policy_parts": {"commit": str(day)}}
        stored(tmp_path, run_of(matrix("old", GOOD, **policy) + matrix("new", outcomes, **policy), day=day))
    answer = ask("history", "--agent", "new")
    assert [(each["run_id"], each["baseline"]) for each in answer.json["agents"][0]["regressions"]] == [
        ("run-2", "old")
    ]
    assert "give each task a `commit`" in answer.out


def test_history_never_pools_different_policies_until_a_regrade(save, ask):
    save(1, GOOD, policy_parts={"rules": "1"})
    save(2, BAD, **STRICTER)
    answer = ask("history")
    assert [each["valid"] for each in answer.json["agents"][0]["trends"]] == [12, 12]
    assert answer.json["agents"][0]["regressions"] == []
    assert "differs in: rules. `agentcompat regrade run-1`" in answer.out

    save(3, GOOD, plan={"kind": "regrade"}, reused_from="run-1", **STRICTER)
    after = ask("history").json
    assert [each["run_id"] for each in after["agents"][0]["points"]] == ["run-1", "run-3", "run-2"]
    assert [each["run_id"] for each in after["agents"][0]["regressions"]] == ["run-2"]
    assert (after["trials"], after["notices"]) == (24, [])


def test_history_counts_each_attempt_once(save, ask, tmp_path):
    shutil.copytree(save(1, GOOD), tmp_path / "copies" / "again")
    save(2, GOOD, reused_from="run-1")
    save(3, GOOD, reused_from="run-1", plan={"kind": "regrade"})
    stored(tmp_path, run_of([trial(agent=None)], kind="check", day=4))
    answer = ask("history", "copies").json
    assert (answer["trials"], [each["valid"] for each in answer["agents"][0]["trends"]]) == (12, [12])


def test_history_reads_runs_kept_elsewhere(save, ask, tmp_path):
    save(2, GOOD)
    folder = stored(tmp_path / "other", run_of(matrix("new", GOOD), day=1))
    for place in (folder, folder.parent, folder.parent.parent, tmp_path / "other"):
        assert [each["run_id"] for each in ask("history", place).json["agents"][0]["points"]] == [
            "run-1",
            "run-2",
        ]
    assert ask("history").json["runs"] == 1
    assert "holds no runs" in ask("history", "absent").err
    assert "no stored run has the agent 'nobody'" in ask("history", "--agent", "nobody").err


def test_the_index_follows_resumed_and_deleted_runs_and_spares_the_rest(save, ask, monkeypatch):
    untouched, resumed = save(1, GOOD), save(2, "PPIN")
    assert ask("history").json["agents"][0]["points"][1]["valid"] == 2
    read, read_run = [], index.read_run
    monkeypatch.setattr(index, "read_run", lambda folder: read.append(folder) or read_run(folder))
    for attempt in (3, 4):
        RunWriter(resumed, read_plan(resumed)).save(trial(attempt=attempt))
        assert ask("history").json["agents"][0]["points"][1]["valid"] == attempt
    shutil.rmtree(untouched)
    assert (ask("history").json["runs"], read) == (1, [resumed, resumed])


def test_the_index_is_rebuilt_from_the_plain_files(save, ask):
    folder = save(1, GOOD)
    expected = ask("history").json
    (file,) = cache_folder().glob("history/*")
    file.write_bytes(b"not a database" * 1000)
    assert ask("history").json == expected
    file.unlink()
    assert ask("history").json == expected
    RunWriter(folder, read_plan(folder)).save(trial("CONTRACT_FAIL"))
    assert ask("history", "--rebuild").json["agents"][0]["points"][0]["passed"] == 10


def test_a_damaged_run_is_named_and_hides_no_other(save, ask):
    save(1, GOOD)
    next(save(2, GOOD).rglob("trial.json")).write_text("{")
    answer = ask("history").json
    assert answer["runs"] == 1
    assert "Run run-2 is left out" in answer["notices"][0]


def test_history_with_nothing_to_rate(save, ask):
    assert "No stored run" in ask("history").out
    save(1, "I")
    assert "1 had no fair chance" in ask("history").out


@pytest.mark.parametrize(
    ("moved", "steady_runs", "said"),
    [
        (6, 1, "Nothing was compared"),
        (6, 2, "1 run could not be fully compared"),
        (5, 1, "1 run could not be fully compared"),
    ],
)
def test_history_does_not_vouch_for_a_fall_that_it_could_not_test(tmp_path, cli, moved, steady_runs, said):
    def under(commit, trials):
        return [
            each.model_copy(update={"policy": commit, "policy_parts": {"commit": commit}}) for each in trials
        ]

    for day in range(steady_runs):
        stored(tmp_path, run_of(under("a", matrix("new", "PPPP " * 6)), day=day))
    last = matrix("new", "FFFF " * moved + "PPPP " * (6 - moved))
    stored(tmp_path, run_of(under("b", last[: 4 * moved]) + under("a", last[4 * moved :]), day=9))
    printed = cli("history", "--html-output", "history.html", cwd=tmp_path).out
    for text in (printed, (tmp_path / "history.html").read_text()):
        assert said in text and "No drop" not in text
        assert f"new went from 24/24 to {24 - 4 * moved}/24 in run run-9, which was not compared" in text
