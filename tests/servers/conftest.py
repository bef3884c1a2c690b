import tempfile

import pytest

from tests.support.gitea import gitea, gitea_server
from tests.support.github import github

__all__ = ["gitea", "gitea_server", "github"]


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """Where workspaces are lent."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"
