from tests.support.gitea import gitea, gitea_server
from tests.support.github import github

__all__ = ["gitea", "gitea_server", "github"]
