"""A search for a class's name finds one definition."""

import ast
from collections import defaultdict

from tests.support.components import CHECKOUT


def test_each_class_name_is_defined_once():
    places = defaultdict(list)
    for path in sorted((CHECKOUT / "src/agentcompat").rglob("*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path.relative_to(CHECKOUT).as_posix())
    assert "Judge" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
