import pytest

from agentcompat.config.globs import matches, normal_glob


@pytest.mark.parametrize(
    "written", ["src/**", "./src/**", "src/", "src", "src\\**", ".\\src\\", "src//", " src "]
)
def test_every_spelling_of_a_folder_covers_all_that_is_in_it(written):
    glob = normal_glob(written)
    assert matches("src/a.py", [glob])
    assert matches("src/.hidden/deep/a\nb.py", [glob])
    assert not matches("srcs/a.py", [glob])
    assert not matches("lib/src/a.py", [glob])


@pytest.mark.parametrize(
    ("written", "path", "expected"),
    [
        ("*.py", "a.py", True),
        ("*.py", "src/a.py", False),
        ("src/*", "src/deep/a.py", False),
        ("src/*", "src/.env", True),
        ("**/*.snap", "a.snap", True),
        ("**.snap", "deep/a.snap", True),
        ("**/secrets", "a/secrets/key", True),
        ("*.{js,ts}", "a.ts", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("café/**", "cafe\u0301/menu", True),
        (".", "any/thing", True),
        ("Src/**", "src/a", False),
    ],
)
def test_what_a_glob_matches(written, path, expected):
    assert matches(path, [normal_glob(written)]) is expected


@pytest.mark.parametrize("written", ["", "/etc/**", "C:\\src", "../x", "a/../../b", ".git/**", "!src", "~/x"])
def test_a_glob_that_could_match_nothing_is_refused(written):
    with pytest.raises(ValueError, match=r"nothing|empty|negated"):
        normal_glob(written)
