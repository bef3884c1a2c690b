import fcntl

from agentcompat.workspace.pool import Slot


def test_releasing_a_slot_leaves_its_next_takers_lock_alone(tmp_path, monkeypatch):
    slot, flock, taken = Slot(tmp_path, None), fcntl.flock, []

    def taken_as_soon_as_unlocked(descriptor, how):
        flock(descriptor, how)
        if how == fcntl.LOCK_UN and not taken:
            taken.append(slot.take())

    assert slot.take()
    monkeypatch.setattr(fcntl, "flock", taken_as_soon_as_unlocked)
    slot.release()
    assert taken == [True]
    assert not Slot(tmp_path, None).take()
    slot.release()
