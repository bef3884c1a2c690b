import os
import subprocess
import sys
import tempfile

from agentcompat.common.temporary import temporary_folder

KILLED = """
import os, pathlib, sys
from agentcompat.common.temporary import temporary_folder
with temporary_folder() as one, temporary_folder(pathlib.Path(sys.argv[1])) as other:
    (one / "evidence").write_text("x"), (other / "task").mkdir()
    os.kill(os.getpid(), 9)
"""


def test_clean_removes_what_a_killed_command_left_and_nothing_in_use(cli, tmp_path, monkeypatch):
    temporary, mined = tmp_path / "tmp", tmp_path / "mined"
    for folder in (temporary, mined):
        (folder / "kept").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    subprocess.run([sys.executable, "-c", KILLED, mined])
    assert "temporary" in cli("clean", "--dry-run").out
    assert len(os.listdir(temporary)) == len(os.listdir(mined)) == 2  # noqa: PTH208
    with temporary_folder() as in_use:
        assert cli("clean").status == 0
        assert {*temporary.iterdir(), *mined.iterdir()} == {in_use, temporary / "kept", mined / "kept"}
