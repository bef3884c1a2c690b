import threading

from agentcompat.workspace import trash
from tests.support.repos import make_repo, write
from tests.support.sandboxes import eventually
from tests.support.workspaces import prepared


def test_a_slow_delete_holds_up_no_lease_and_a_later_run_finishes_it(tmp_path, monkeypatch):
    tree, stopped = prepared(make_repo(tmp_path / "repo", {"a": "1"})), threading.Event()
    with monkeypatch.context() as slow_disk:
        slow_disk.setattr(trash, "WAIT_SECONDS", 0.01)
        slow_disk.setattr(trash, "remove", lambda _: stopped.wait())
        with tree.lease() as workspace:
            write(workspace.root, {"many/files": "", "a": "2"})
        with tree.lease() as workspace:
            assert not (workspace.root / "many").exists()
            assert (workspace.root / "a").read_text() == "1"
    stopped.set()
    assert list((tree.cache / "trash").rglob("files"))
    trash.resume_emptying(tree.cache / "trash")
    eventually(lambda: not any((tree.cache / "trash").iterdir()))
