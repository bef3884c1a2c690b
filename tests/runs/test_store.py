import json
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.common.errors import ConfigError
from agentcompat.records.run import PlannedTask
from agentcompat.runs.shards import parse_shard
from agentcompat.runs.store import RunWriter, Store, StoreError
from agentcompat.runs.trials import infra_error, new_plan, slots
from tests.support.runs import FIX, WRONG


def plan_of(tasks=("fix",), **fields):
    planned = {task: PlannedTask(commit="c", policy="p") for task in tasks}
    return new_plan("run", tasks=tuple(tasks), planned=planned, **{"candidates": ("a",)} | fields)


def test_a_run_is_found_by_id_by_folder_and_as_the_latest(tmp_path):
    store = Store(tmp_path / ".agentcompat")
    with pytest.raises(ConfigError, match="no runs are stored"):
        store.open("latest")
    older, newer = (store.create(plan_of(run_id=name)) for name in ("z", "Delivery/1"))
    assert store.find("latest") == store.find("Delivery/1") == newer.folder
    assert Store(tmp_path / "other" / ".agentcompat").find(tmp_path) == newer.folder
    renamed = older.folder.rename(older.folder.with_name("renamed"))
    assert store.find("z") == store.find(renamed) == renamed
    with pytest.raises(ConfigError, match="no run 'nope'"):
        store.open("nope")


@pytest.mark.parametrize("name", ["plan.json", "trials/fix/a/1/trial.json"])
def test_a_later_format_and_damage_are_refused_by_name(tmp_path, name):
    writer = Store(tmp_path).create(plan_of())
    writer.save(infra_error(writer.plan, next(slots(writer.plan)), "auth", "no", None))
    file = writer.folder / name
    later = json.loads(file.read_text()) | {"format_version": 2}
    for content, complaint in [
        (later, "format version 2"),
        ({"format_version": 9}, "version 9"),
        ([], "damaged"),
    ]:
        file.write_text(json.dumps(content))
        with pytest.raises(StoreError, match=f"{name} .*{complaint}"):
            Store(tmp_path).open("latest")


@given(st.sets(st.text(min_size=1, max_size=200) | st.sampled_from(["a", "A", "..", ".", "a/b"]), min_size=2))
def test_every_name_gets_a_plain_folder_of_its_own(tmp_path, names):
    writer = RunWriter(tmp_path, plan_of())
    folders = {writer.place(name, "a", 1).relative_to(tmp_path / "trials").parts[0].lower() for name in names}
    assert len(folders) == len(names)
    assert all(folder.isascii() and len(folder) < 100 and folder[0] != "." for folder in folders)


@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 4), st.integers(1, 7), st.booleans())
def test_shards_hold_each_trial_once_and_keep_pairs_together(tasks, candidates, trials, parts, baseline):
    matrix = {
        "candidates": tuple("abcd"[:candidates]),
        "trials": trials,
        "baseline": "z" if baseline else None,
    }
    names = [f"task{number}" for number in range(tasks)]
    shards = [list(slots(plan_of(names, **matrix, shard=(part + 1, parts)))) for part in range(parts)]
    held = Counter(slot for shard in shards for slot in shard)
    assert set(held.values()) == {1} and len(held) == tasks * trials * (candidates + baseline)
    assert max(map(len, shards)) - min(map(len, shards)) <= (candidates + 1 if baseline else 1)
    assert not baseline or all(slot._replace(agent="z") in shard for shard in shards for slot in shard)


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2", "", "1/2/3"])
def test_a_shard_that_is_no_part_of_a_whole_is_refused(text):
    with pytest.raises(ConfigError, match="write I/N"):
        parse_shard(text)


@pytest.mark.slow
def test_shards_merge_into_one_report_and_a_missing_one_cannot_pass(cli, run, project, tmp_path):
    project.contract({"old": FIX, "new": WRONG}, baseline="old", trials=4, gate="regression")
    for part in (1, 2):
        assert run("--shard", f"{part}/2").status == 0
        project.store.folder.rename(tmp_path / f"shard{part}")
    assert len(project.launched) == 8
    assert cli("report", tmp_path / "shard1", tmp_path / "shard2").status == 1
    shutil.copytree(tmp_path / "shard1", project.store.folder)
    alone = cli("report")
    assert (alone.status, "Missing shards: 2/2" in alone.out) == (2, True)
    shutil.copytree(tmp_path / "shard2", project.store.folder, dirs_exist_ok=True)
    assert (cli("report").status, project.outcomes) == (1, ["PASS"] * 4 + ["CONTRACT_FAIL"] * 4)
    assert "twice" in cli("report", tmp_path / "shard1", tmp_path / "shard1").err
    project.edit(rules={"forbidden_paths": ["x"]})
    run("--shard", "2/2")
    assert "differ in task fix's rules" in cli("report", tmp_path / "shard1", "latest").err
