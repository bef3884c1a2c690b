"""What an editable install does not follow: compiled extensions, and the package's metadata."""

import posixpath

from agentcompat.ecosystems.sections import differs_at
from agentcompat.git.tree import Tree, folders_above

_NATIVE = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f90")
_BACKENDS = ("setuptools", "poetry", "flit", "maturin", "scikit-build", "meson-python", "uv")
_METADATA = {
    "pyproject.toml": (
        ("project",),
        ("build-system",),
        *(("tool", backend) for backend in _BACKENDS),
        *(("tool", backend, part) for backend in ("hatch", "pdm") for part in ("build", "version")),
    ),
    "setup.cfg": (("metadata",), ("options",), ("options.entry_points",), ("options.packages.find",)),
}


def needs_install(path: str, before: Tree, after: Tree) -> bool:
    name = posixpath.basename(path)
    if name in _METADATA:
        return differs_at(name, before.get(path), after.get(path), _METADATA[name])
    if path.endswith(_NATIVE) or name == "meson.build":
        builds = ("pyproject.toml", "setup.py")
        return any(posixpath.join(folder, file) in after for folder in folders_above(path) for file in builds)
    return name in ("setup.py", ".python-version")
