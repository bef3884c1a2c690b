"""Wait for pytest or unittest to be imported, and hook it then. Python's start-up imports nothing more."""
# ruff: noqa: PTH123

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER: str = globals()["FOLDER"]
HOOKS = {"_pytest.config": "pytest_plugin", "unittest": "unittest_hook"}


def load(name: str) -> "Any":
    alias = "_agentcompat_" + name
    if alias not in sys.modules:
        module = sys.modules[alias] = type(sys)(alias)
        vars(module).update(FOLDER=FOLDER, load=load)
        with open(f"{FOLDER}/{name}.py", "rb") as source:
            exec(compile(source.read(), f"<{name}>", "exec"), vars(module))
    return sys.modules[alias]


class Watcher:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        hook = HOOKS.pop(name, None)
        if hook is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        HOOKS[name] = hook  # a search need not lead to an import
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_hook(module: "Any") -> None:
            execute(module)
            if module.__name__ == name:  # a zip file's loader serves all its modules
                load(hook).install(module)

        spec.loader.exec_module = execute_and_hook
        return spec


def import_shadowed_sitecustomize() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if error.name != "sitecustomize":
            raise


sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
if os.environ.get("AGENTCOMPAT_OBSERVE"):
    sys.meta_path.insert(0, Watcher())
import_shadowed_sitecustomize()
