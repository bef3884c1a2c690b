import shutil

from tests.support.repos import commit, write
from tests.support.runs import FIX, WRONG, reporting


def test_stored_patches_are_judged_under_the_new_contract_at_their_own_commit(cli, run, project):
    agents = {
        "tidy": f"{FIX}; echo All done; {reporting(model='ours', input_tokens=1_000_000, output_tokens=0)}",
        "untidy": f"{FIX}; touch debug.log",
        "crash": f"{FIX}; exit 1",
        "locked-out": f"{reporting(error='Invalid API key', status=401)}; exit 1",
    }
    project.contract(agents)
    run()
    first = project.latest
    commit(project.folder, {"answer.txt": "the patches no longer apply\n"})
    prices = {"ours": {"input": 2, "output": 2}}
    project.edit(rules={"forbidden_paths": ["*.log"]}, agents={}, candidates=[], prices=prices)
    assert cli("regrade", first.plan.run_id, cwd=project.folder).status == 2
    second = project.latest
    assert project.outcomes == ["PASS", "CONTRACT_FAIL", "AGENT_ERROR", "INFRA_ERROR"]
    assert (len(project.launched), second.plan.regrade_of) == (4, first.plan.run_id)
    assert project.store.open(first.plan.run_id) == first
    tidy, before = second.trials[0], first.trials[0]
    assert (tidy.commit, tidy.final_message, tidy.usage.cost_usd) == (before.commit, "All done", 2)
    assert before.policy not in {trial.policy for trial in second.trials}
    shutil.rmtree(first.folder)
    assert "+fixed" in tidy.patch.read_text() and tidy.execution.stdout.exists()
    assert "cannot be resumed" in run("--resume", second.plan.run_id).err


def test_a_damaged_patch_harms_no_other_trial_and_a_lost_task_is_named(cli, run, project):
    project.contract(test=None, trials=3)
    run()
    project.latest.trials[0].patch.write_text("diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ nonsense")
    project.latest.trials[1].patch.unlink()
    assert cli("regrade", "latest", cwd=project.folder).status == 2
    assert project.outcomes == ["INFRA_ERROR", "INFRA_ERROR", "PASS"]
    project.contract(tasks=["renamed"])
    assert "has trials of fix" in cli("regrade", "latest", cwd=project.folder).err


def test_a_check_can_be_regraded(cli, project):
    project.contract({"a": WRONG}, test=None).edit(rules={"forbidden_paths": ["elsewhere"]})
    commit(project.folder, {"unlisted.yaml": "{name: unlisted, prompt: Fix it.}"})
    write(project.folder, {"answer.txt": "edited\n"})
    for task in ((), ("--task", "unlisted.yaml")):
        project.edit(rules={"forbidden_paths": ["elsewhere"]})
        assert cli("check", *task, cwd=project.folder).status == 0
        project.edit(rules={"forbidden_paths": ["answer.txt"]})
        assert cli("regrade", "latest", cwd=project.folder).status == 1
        assert [trial.agent for trial in project.latest.trials] == [None]
