"""The starter suite: the scenarios that `builtin:NAME` stands for."""

from pathlib import Path

# The images that the starter suite and the demo name, for machines whose sandbox is a container.
PYTHON_IMAGE = "docker.io/library/python:3.13-trixie"
SHIPPED_IMAGES = (
    PYTHON_IMAGE,
    "docker.io/library/node:24-trixie",
    "docker.io/library/golang:1.26-trixie",
)


def starter_files() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    # A wheel carries the checkout's scenarios/ inside the package. An editable install reads it in place.
    folder = package / "starter" if (package / "starter").is_dir() else package.parents[1] / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}
