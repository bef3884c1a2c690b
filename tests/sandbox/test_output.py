import re

from hypothesis import given
from hypothesis import strategies as st

from agentcompat.common import limits
from agentcompat.sandbox import output
from agentcompat.sandbox.output import MASK, Masker, OutputFile, masked


@given(
    secrets=st.lists(st.text("abc", min_size=1, max_size=5), min_size=1, max_size=3),
    pieces=st.lists(st.text("abcd", min_size=1, max_size=6), max_size=12),
)
def test_borders_between_chunks_change_nothing(secrets, pieces):
    masker = Masker(secrets)
    streamed = b"".join(masker.feed(piece.encode()) for piece in [*pieces, ""])
    longest_first = "|".join(sorted(secrets, key=len, reverse=True))
    assert streamed == re.sub(longest_first.encode(), MASK, "".join(pieces).encode())


def test_secret_is_masked_as_json_spells_it_too():
    assert (
        masked('pa"ss\\é, {"key": "pa\\"ss\\\\\\u00e9"}', ['pa"ss\\é', ""]) == '[masked], {"key": "[masked]"}'
    )


def test_output_at_the_cap_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_BYTES", 10_000)
    recording = OutputFile(tmp_path / "out", ())
    recording.record([b"0123456789"] * 990)
    assert ((tmp_path / "out").read_bytes(), recording.left_out) == (b"0123456789" * 990, 0)


def test_a_gigabyte_on_one_line_is_cut_on_disk_and_for_the_watcher(tmp_path):
    lines = []
    recording = OutputFile(tmp_path / "out", ["sk-secret"], lines.extend)
    recording.record([*[b"x" * (1 << 16)] * (1 << 14), b"\nlast"])
    assert [len(line) for line in lines] == [output.LONGEST_LINE, 4]
    assert (tmp_path / "out").stat().st_size <= limits.OUTPUT_BYTES
    assert recording.left_out > (1 << 30) - limits.OUTPUT_BYTES
