import json

import pytest

from tests.support.repos import commit, git, make_repo, write

CONTRACT = "rules:\n  forbidden_paths: [./locked/, '**/*.key']\n  required_paths: [src]\n"
CONTRACT += "  changed_files: {max: 2, exclude: ['**/*.snap']}\n"


@pytest.fixture
def repo(tmp_path):
    files = {
        "agent-contract.yaml": CONTRACT,
        "src/a.py": "a = 1\n" * 9,
        "locked/b": "b\n" * 9,
        ".gitignore": "*.log\n",
    }
    return make_repo(tmp_path / "repo", files)


@pytest.fixture
def check(cli, repo, tmp_path):
    def run(*options):
        done = cli("check", *options, "--json-output", tmp_path / "out.json", cwd=repo)
        assert done.status in (0, 1), done.text
        (trial,) = json.loads((tmp_path / "out.json").read_text())["trials"]
        failed = {check["id"] for check in trial["checks"] if check["status"] == "fail"}
        assert done.status == bool(failed)
        return failed, trial

    return run


def test_the_working_tree_is_judged_against_head_and_left_alone(repo, check):
    write(repo, {"src/a.py": "a = 2\n", "src/new.py": "", "debug.log": "", "src/x.snap": ""})
    before = git(repo, "status", "--porcelain")
    for _ in range(2):  # the stored run is no part of the next change
        failed, trial = check()
        assert (failed, trial["agent"]) == (set(), None)
        assert trial["changed_files"] == ["src/a.py", "src/new.py", "src/x.snap"]
    assert git(repo, "status", "--porcelain") == before


def test_path_rules(repo, check):
    write(repo, {"locked/new": "", "deep/id.key": "", "third": ""})
    failed, trial = check()
    assert failed == {"forbidden_paths", "required_paths", "changed_files"}
    assert trial["checks"][1]["paths"] == ["deep/id.key", "locked/new"]


def test_a_rename_counts_once_and_both_its_names_are_checked(repo, check):
    git(repo, "mv", "locked/b", "src/b")
    write(repo, {"src/a.py": ""})
    assert check()[0] == {"forbidden_paths"}


def test_a_range_starts_at_the_merge_base(repo, check):
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"src/a.py": "a = 2\n"})
    git(repo, "switch", "-q", "main")
    commit(repo, {"locked/b": "moved on\n"})
    failed, trial = check("--base", "main", "--head", "topic")
    assert (failed, trial["changed_files"]) == (set(), ["src/a.py"])


def test_a_patch_file(repo, check, cli, tmp_path):
    write(repo, {"locked/b": "changed\n"})
    write(tmp_path, {"change.patch": git(repo, "diff") + "\n", "bad.patch": "not a patch\n"})
    git(repo, "checkout", "-q", ".")
    assert check("--patch", tmp_path / "change.patch")[0] == {"forbidden_paths", "required_paths"}
    for name in ("bad.patch", "absent.patch"):
        done = cli("check", "--patch", tmp_path / name)
        assert done.status == 2
        assert name in done.err


@pytest.mark.parametrize("edit", ["rules: {}\n", "repo: /\n", "{{{", None])
def test_a_change_cannot_rewrite_the_contract_that_judges_it(repo, check, edit):
    git(repo, "switch", "-qc", "topic")
    write(repo, {"agent-contract.yaml": edit, "locked/b": "changed\n"})
    assert "forbidden_paths" in check()[0]
    commit(repo, {})
    assert "forbidden_paths" in check("--base", "main", "--head", "topic")[0]
    assert "forbidden_paths" in check("--base", "main")[0]


def test_a_change_cannot_rewrite_its_task_or_hidden_tests(repo, check):
    task = "name: t\nprompt: Do it.\nacceptance: {files: {t.sh: hidden.sh}, command: sh t.sh}\n"
    commit(
        repo,
        {
            "agent-contract.yaml": "tasks: ['tasks/*.yaml']\n",
            "tasks/t.yaml": task,
            "tasks/hidden.sh": "test -e done\n",
        },
    )
    write(repo, {"tasks/hidden.sh": "true\n", "tasks/t.yaml": "name: t\nprompt: Nothing.\n"})
    assert check("--task", "t")[0] == {"acceptance"}
    write(repo, {"done": ""})
    assert check("--task", "tasks/t.yaml")[0] == set()


def test_path_rules_alone_need_no_sandbox(repo, check, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to("/usr/bin/git")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    write(repo, {"src/a.py": ""})
    assert check()[0] == set()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--head", "HEAD"], "give --base"),
        (["--base", "absent"], "absent"),
        (["--head", "HEAD", "--patch", "x"], "keep one"),
        (["--task", "absent"], "name one task"),
        (["--editable-tests", "/tests"], "absolute"),
        (["--contract", "absent.yaml"], "absent.yaml: cannot be read"),
    ],
)
def test_bad_options_are_explained(repo, cli, options, words):
    done = cli("check", *options, cwd=repo)
    assert done.status == 2
    assert words in done.err


def test_validate_summarises_each_file_and_reports_every_bad_one(cli, tmp_path):
    files = {
        "agent-contract.yaml": "candidates: [codex]\nverification: {test_command: pytest}\ntasks: [t.yaml]\n",
        "t.yaml": "name: paging\nprompt: Page it.\nrules: {tests_must_pass: true}\n",
        "bad.yaml": "name: bad\npromt: x\n",
    }
    write(tmp_path, files)
    good = cli("validate", "agent-contract.yaml", "t.yaml", cwd=tmp_path)
    assert good.status == 0
    assert "agent-contract.yaml: valid contract" in good.out
    assert "t.yaml: valid task\n  name: paging" in good.out
    bad = cli("validate", "bad.yaml", "absent.yaml", "t.yaml")
    assert bad.status == 2
    assert "bad.yaml:2: promt: unknown key; did you mean 'prompt'?" in bad.err
    assert "absent.yaml: cannot be read" in bad.err


def test_a_contract_that_asks_for_nothing_gives_no_verdict(cli, tmp_path):
    done = cli("check", cwd=make_repo(tmp_path / "empty", {"agent-contract.yaml": "version: 1\n"}))
    assert done.status == 2
    assert "no test command and no rule" in done.text


def test_a_file_that_the_change_takes_off_the_ignore_list_is_part_of_it(repo, check):
    write(repo, {".gitignore": "*.log\n!src/kept.log\n", "src/kept.log": "", "src/other.log": ""})
    assert check()[1]["changed_files"] == [".gitignore", "src/kept.log"]
