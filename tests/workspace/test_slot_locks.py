import fcntl

from agentcompat.common.cache import CacheEntry
from agentcompat.workspace.pool import PoolSlot
from agentcompat.workspace.snapshot import SnapshotStore


def test_releasing_a_slot_leaves_its_next_takers_lock_alone(tmp_path, monkeypatch):
    store = SnapshotStore(CacheEntry(tmp_path / "cache"))
    slot, flock, taken = PoolSlot(tmp_path, store), fcntl.flock, []

    def taken_as_soon_as_unlocked(descriptor, how):
        flock(descriptor, how)
        if how == fcntl.LOCK_UN and not taken:
            taken.append(slot.acquire())

    assert slot.acquire()
    monkeypatch.setattr(fcntl, "flock", taken_as_soon_as_unlocked)
    slot.release()
    assert taken == [True]
    assert not PoolSlot(tmp_path, store).acquire()
    slot.release()
