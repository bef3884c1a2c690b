import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.mining import check, feature
from tests.support.sandboxes import eventually


def test_clean_removes_all_that_a_killed_mine_leaves(shop, monkeypatch):
    (temporary := shop.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    hanging = f"open('hanging', 'w').close()\nimport time\ntime.sleep(600)\n{check('tax')}"
    shop.commit("Add tax to every amount that we charge", feature("tax") | {"tests/test_tax.py": hanging})
    cache = Path(os.environ["AGENTCOMPAT_CACHE_DIR"])
    with subprocess.Popen(["agentcompat", "mine", "--out", "tasks"], cwd=shop.folder) as mining:
        try:
            eventually(lambda: any(cache.glob("workspaces/*/slots/*/*/hanging")), seconds=120)
        finally:
            mining.kill()
    assert any(temporary.iterdir())
    assert shop.call("clean").status == 0
    assert [*temporary.iterdir(), *cache.glob("*/*"), *shop.out.glob("*")] == []
