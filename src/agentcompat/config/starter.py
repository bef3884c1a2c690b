"""The starter suite: the scenarios that `builtin:NAME` stands for."""

from pathlib import Path


def starter_files() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the checkout's scenarios/ inside the package. An editable install reads it in place.
    folder = package / "starter" if (package / "starter").is_dir() else package.parents[1] / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
