"""Other projects' files give the names that their own tools read from them."""

import json

from tests.support.components import corpus


def test_real_files_give_their_names(survey):
    for case in corpus("manifests"):
        expected = json.loads((case / "expected.json").read_text())
        files = {str(path.relative_to(case)): path.read_bytes() for path in case.rglob("*") if path.is_file()}
        declared = [{"path": expected["file"]}] if expected["file"].endswith(".in") else []
        found = survey({}, files, dependency_manifests=declared).survey
        assert not found.unreadable, case.name
        added = [change for change in found.changes if change.kind == "added"]
        assert all(change.line for change in added), case.name
        if "locked" in expected:
            assert _names(added, expected) == set(expected["locked"]), case.name
            assert not any(change.direct for change in added), case.name
        else:
            direct = [change for change in added if change.direct and _is_declared(change)]
            wanted = set(expected.get("direct_with_includes", expected["direct"]))
            assert _names(direct, expected) == wanted, case.name


def _is_declared(change):
    unnamed = change.ecosystem == "python" and "/" in change.name
    return not unnamed and change.group not in ("build", "plugin", "parent")


def _names(changes, expected):
    return {change.alias or change.name if "aliases" in expected else change.name for change in changes}
