"""The heavy real components, which scripts/components/ installs."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
COMPONENTS = Path(os.environ.get("AGENTCOMPAT_COMPONENTS", "/var/tmp/agentcompat-components"))


def component(relative):
    """The path of something installed. A missing one fails the test; it is never skipped."""
    path = COMPONENTS / relative
    if not path.exists():
        pytest.fail(f"{path} is missing; `make test-all` installs it")
    return path


def corpus(relative):
    """Other projects' files, which are kept beside the checkout and are optional."""
    path = CHECKOUT.parent / "shared" / "corpus" / relative
    if not path.is_dir():
        pytest.skip(f"{path} is optional, and is not there")
    return sorted(path.iterdir())
