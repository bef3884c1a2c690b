"""The prediction and the build, each against plain `git commit-tree`."""

import os
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from agentcompat.common.errors import ScenarioError
from agentcompat.config.scenario import Scenario
from agentcompat.git import history
from agentcompat.git.history import build_checkout
from agentcompat.git.program import GitError
from agentcompat.git.sha_prediction import confirm_prediction, predict_history
from tests.support.repos import GIT_ENV, git
from tests.support.scenarios import scenario_data

# Names that sort differently as files and as folders, and names that need quoting.
NAMES = st.sampled_from(["a", "a.b", "a-", "a0", "A", "é", "e\u0301", '"q"', " s ", "n\nl", "-x", "*", ":c"])
PATHS = st.lists(NAMES | st.text(min_size=1, max_size=3), min_size=1, max_size=3).map("/".join)
TEXT = st.text(max_size=8) | st.sampled_from(["a\r\n", "done\n", "\n\n#x \n\n", "data 3\n"])


@st.composite
def scenarios(draw):
    present, commits = set(), []
    for _ in range(draw(st.integers(1, 4))):
        files = {}
        for path in draw(st.lists(PATHS | st.sampled_from(sorted(present) or ["a"]), min_size=1, max_size=4)):
            if path in present and draw(st.booleans()):
                files[path] = None
            else:
                in_the_way = [
                    old
                    for old in sorted(present)
                    if f"{path}/".startswith(f"{old}/") or old.startswith(f"{path}/")
                ]
                files[path] = {"content": draw(TEXT), "executable": draw(st.booleans())}
                files |= {old: None for old in in_the_way if old != path}
        present = {path for path in present | files.keys() if files.get(path, True)}
        commits.append(files)
    data = scenario_data(*commits)
    times = draw(st.lists(st.integers(0, 2**33), min_size=len(commits), max_size=len(commits), unique=True))
    for commit, time in zip(data["commits"], sorted(times), strict=True):
        commit["message"] = draw(TEXT) + "m" + draw(TEXT)
        commit["author_date"] = datetime.fromtimestamp(time, UTC).isoformat()
    return data


def by_commit_tree(data, folder):
    """The documented rule, applied to the file's data with git's plumbing."""

    def plumbing(*arguments, stdin="", **env):
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            input=stdin.encode(),
            env=os.environ | GIT_ENV | env,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    plumbing("init", "-q", "--template=")
    shas = []
    for commit in data["commits"]:
        lines = [f"0 {'0' * 40}\t{edit['path']}\0" for edit in commit["files"] if "delete" in edit]
        for edit in (edit for edit in commit["files"] if "content" in edit):
            blob = plumbing("hash-object", "-w", "--stdin", stdin=edit["content"])
            lines.append(f"{'100755' if edit.get('executable') else '100644'} {blob}\t{edit['path']}\0")
        plumbing("update-index", "-z", "--index-info", stdin="".join(lines))
        date = f"@{int(datetime.fromisoformat(commit['author_date']).timestamp())} +0000"
        identity = {"NAME": "agenteval", "EMAIL": "agenteval@users.noreply.github.com", "DATE": date}
        people = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        parent = ["-p", shas[-1]] if shas else []
        message = commit["message"].rstrip("\n") + "\n"
        shas.append(plumbing("commit-tree", plumbing("write-tree"), *parent, stdin=message, **people))
    return shas


@given(scenarios())
@example(scenario_data({"a": "x", "a.b": "x"}, {"a/b": "y", "a": None}, {"a": "z", "a/b": None}))
@example(scenario_data({"a/b/c": "x"}, {"a/b/c": None}, {"a/b/c": "x"}))
@example(scenario_data({"run": "x"}, {"run": {"content": "x", "executable": True}}, {"run": "x"}))
@example(scenario_data({"d/" * 250 + "x" * 255: ""}))
@settings(max_examples=40)
def test_whatever_validates_is_built_as_predicted_and_as_git_would(data):
    try:
        scenario = Scenario.model_validate(data)
    except ValidationError:
        assume(False)
    with tempfile.TemporaryDirectory() as oracle, tempfile.TemporaryDirectory() as checkout:
        expected = by_commit_tree(data, oracle)
        assert predict_history(scenario) == expected
        assert build_checkout(scenario, Path(checkout)) == expected
        git(checkout, "fsck", "--strict")
        assert git(checkout, "status", "--porcelain", "--branch") == "## main"


def test_a_build_that_differs_from_the_prediction_is_refused():
    scenario = Scenario.model_validate(scenario_data({"a": "x"}, {"a": "y"}))
    with pytest.raises(ScenarioError, match="commit 2"):
        confirm_prediction(scenario, [predict_history(scenario)[0], "0" * 40])


@pytest.mark.parametrize("existed", [False, True])
def test_a_failed_checkout_leaves_nothing(tmp_path, monkeypatch, existed):
    folder = tmp_path / "out"
    if existed:
        folder.mkdir()
    monkeypatch.setattr(history, "_stream", lambda _: [b"nonsense\n"])
    with pytest.raises(GitError):
        build_checkout(Scenario.model_validate(scenario_data({"a": "x"})), folder)
    assert list(tmp_path.rglob("*")) == ([folder] if existed else [])
