import pytest

from tests.support.runs import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def run(cli, project):
    """`agentcompat run` with no sandbox, so that agents can leave notes for the test."""
    return lambda *arguments: cli("run", "--sandbox", "none", *arguments, cwd=project.folder)
