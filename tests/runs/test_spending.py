import pytest

from agentcompat.runs import throttle
from tests.support.repos import commit, write
from tests.support.runs import FIX, WRONG, reporting

PRICES = {"ours": {"input": 1, "output": 10}}
# Half a dollar at those prices.
PAID = {"line": f"{FIX}; {reporting(input_tokens=400_000, output_tokens=10_000)}", "model": "ours"}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(throttle, "RETRY_DELAYS", (0.01, 0.02))


def failing_at_first(times, **report):
    refuse = f"{reporting(**report)}; exit 1"
    return f'if [ "$(wc -l < "$NOTES/launched")" -le {times} ]; then {refuse}; fi; {PAID["line"]}'


def test_a_budget_holds_however_many_run_at_once_and_across_a_resume(run, project):
    project.contract({"a": PAID}, trials=6, prices=PRICES)
    done = run("--max-cost", 1.5, "--jobs", 6)
    assert (done.status, project.outcomes) == (2, ["PASS"] * 3 + ["NOT_RUN"] * 3)
    assert {trial.stopped for trial in project.latest.trials} == {None, "budget"}
    assert project.latest.trials[0].usage.cost_source == "contract"
    run("--resume", "latest", "--max-cost", 2)
    assert len(project.launched) == 4
    assert run("--resume", "latest", "--max-cost", 3).status == 0
    assert len(project.launched) == 6


@pytest.mark.parametrize(
    ("agent", "amount", "complaint"),
    [
        (FIX, 5, "cannot price"),
        ({"use": "kiro"}, 5, "cannot price"),
        ({"use": "codex", "model": "unheard-of"}, 5, "price of unheard-of is unknown"),
        (PAID, "nan", "not an amount"),
        (PAID, -1, "not an amount"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(run, project, agent, amount, complaint):
    project.contract({"a": agent}, prices=PRICES)
    done = run("--max-cost", amount)
    assert (done.status, project.launched) == (2, [])
    assert complaint in done.err


def test_under_a_budget_an_agent_that_turns_out_to_report_nothing_runs_once(run, project):
    project.contract({"a": {"line": FIX, "model": "ours"}}, trials=3, prices=PRICES)
    assert "cannot price a" in run("--max-cost", 5).err
    assert project.outcomes == ["PASS", "NOT_RUN", "NOT_RUN"]


@pytest.mark.parametrize("status", [429, 503])
def test_provider_trouble_is_retried_and_every_try_is_paid_for(run, project, status):
    line = failing_at_first(2, error="try later", status=status, input_tokens=100_000, output_tokens=0)
    project.contract({"a": {"line": line, "model": "ours"}}, prices=PRICES)
    assert run().status == 0
    (trial,) = project.latest.trials
    assert (trial.retries, trial.usage.input_tokens, trial.usage.cost_usd) == (2, 600_000, pytest.approx(0.7))


def test_a_provider_that_stays_down_is_given_up_on(run, project):
    project.contract({"a": failing_at_first(99, error="overloaded", status=503)}, trials=5)
    assert "keeps failing" in run("--jobs", 1).err
    assert project.outcomes == ["INFRA_ERROR"] * 3 + ["NOT_RUN"] * 2
    assert len(project.launched) == 9


def test_an_exhausted_quota_stops_the_run_resumably(run, project):
    line = failing_at_first(1, error="You exceeded your current quota (insufficient_quota)", status=429)
    project.contract({"a": line, "b": FIX}, trials=2)
    done = run("--jobs", 1)
    assert (done.status, project.launched, "quota is exhausted" in done.err) == (2, ["a"], True)
    assert run("--resume", "latest").status == 0
    assert len(project.launched) == 5


def test_a_clear_gap_stops_the_run_early(run, project):
    project.contract({"old": FIX, "new": "true"}, test=None, baseline="old", trials=60, gate="regression")
    done = run("--stop-when-decided", "--jobs", 2)
    launched = len(project.launched)
    assert (done.status, launched < 60) == (1, True)
    assert "smallest drop" in done.err and "new is worse than old" in done.err
    assert {trial.stopped for trial in project.latest.trials} == {None, "decided"}
    assert (run("--resume", "latest").status, len(project.launched)) == (1, launched)


def test_a_dry_run_foresees_from_earlier_runs_and_starts_nothing(run, project):
    project.contract({"a": PAID}, prices=PRICES)
    first = run("--dry-run")
    assert (first.status, project.launched, project.store.folder.exists()) == (0, [], False)
    assert "Likely time: unknown. Likely cost: unknown." in first.out
    run()
    project.contract({"a": PAID}, tasks=["fix", "new"], prices=PRICES)
    later = run("--dry-run", "--trials", 10).out
    assert "20 trials would be run" in later and "Likely cost: $10.00" in later
    assert "of other tasks" in later and "unknown" not in later
    assert run("--dry-run", "--json-output", "out.json").status == 2


def test_a_reused_baseline_is_judged_afresh_and_not_bought_again(run, project):
    project.contract({"old": f"{FIX}; touch extra.txt", "new": FIX}, baseline="old")
    run()
    first = project.latest.plan.run_id
    project.edit(trials=2, rules={"forbidden_paths": ["extra.txt"]})
    assert run("--reuse-baseline", first).status == 0
    assert sorted(project.launched) == ["new"] * 3 + ["old"] * 2
    reused, bought = project.latest.trials[:2]
    assert (reused.reused_from, reused.outcome, reused.policy) == (first, "CONTRACT_FAIL", bought.policy)
    assert bought.reused_from is None and reused.patch.is_relative_to(project.latest.folder)


@pytest.mark.parametrize("changed", ["start commit", "configuration", "program"])
def test_a_changed_baseline_is_not_reused(run, project, changed):
    write(project.folder, {"old.sh": f"{FIX}\n"})
    old = {"command": ["sh", "old.sh"]}
    project.contract({"old": old, "new": FIX}, test=None, baseline="old")
    assert run().status == 0
    if changed == "start commit":
        commit(project.folder, {})
    elif changed == "program":
        write(project.folder, {"old.sh": f"{WRONG}\n"})
    else:
        project.contract({"old": old | {"model": "next"}, "new": FIX}, test=None, baseline="old")
    done = run("--reuse-baseline", "latest")
    assert (done.status, changed in done.err, project.launched) == (2, True, ["new"])
