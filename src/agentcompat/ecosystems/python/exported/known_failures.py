"""A pytest plug-in that leaves out a task's known failures. `--deselect` would also drop longer names."""

import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(os.environ["TASK_ROOT"]).resolve()
KNOWN = json.loads(Path(__file__).with_suffix(".json").read_text())


def _from_root(path: object) -> str:
    return os.path.relpath(Path(str(path)).resolve(), ROOT)


def pytest_configure(config: Any) -> None:
    config.option.ignore = [*(config.option.ignore or ()), *(str(ROOT / name) for name in KNOWN)]


def pytest_collection_modifyitems(items: Any) -> None:
    def is_known(item: Any) -> bool:
        test = "::{}::{}::".format(_from_root(item.fspath), item.nodeid.partition("::")[2])
        return any(f"::{name}::" in test or f"::{name}[" in test for name in KNOWN)

    items[:] = [item for item in items if not is_known(item)]
