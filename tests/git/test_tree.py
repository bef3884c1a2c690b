import itertools
import random

from agentcompat.git.start import capture
from tests.support.repos import make_repo

NAMES = ("a", "b c", "é*")
PLACES = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product(NAMES, repeat=depth)]


def test_looking_paths_up_by_name_gives_what_the_whole_listing_has(tmp_path):
    files = ("a/a/a", "a/b c", "a/é*/a", "b c")
    repo = str(make_repo(tmp_path / "repo", {path: path for path in files}))
    listing = capture(repo).tree.listing
    assert set(listing) == {*files, "a", "a/a", "a/é*"}
    lottery = random.Random(1)
    for _ in range(5):
        tree = capture(repo).tree
        for asked in ([*lottery.sample(PLACES, 5), "", "a/", "a/../b c"] for _ in range(10)):
            assert tree.entries(asked) == {path: listing[path] for path in asked if path in listing}
        assert "listing" not in vars(tree)
