"""The starter suite: the scenarios that `builtin:NAME` stands for."""

from pathlib import Path


def starter_folder() -> Path:
    """A wheel carries the checkout's scenarios/ inside the package. An editable install reads it in place."""
    package = Path(__file__).resolve().parents[1]
    return package / "starter" if (package / "starter").is_dir() else package.parents[1] / "scenarios"


def starter_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(starter_folder().glob("*.yaml"))}
