"""The few things that we ask of GitHub, in a form that Gitea accepts too."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Literal, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from agentcompat.common.errors import ConfigError
from agentcompat.config.scenario_values import repository_name
from agentcompat.forge.replies import (
    Access,
    Comment,
    ForgeRepository,
    Issue,
    PullRequest,
    Statuses,
    Topics,
    User,
)
from agentcompat.forge.transport import ForgeError, Transport, json_of

Reply = TypeVar("Reply")
State = Literal["pending", "success", "failure", "error"]

GITHUB_API = "https://api.github.com"
COMMENT_CHARACTERS = 65_536
_STATUS_CHARACTERS = 140
_NETWORK = re.compile("(?i:(https?|all|no)_proxy)|GIT_SSL_CA(INFO|PATH)")
_EVENTS = ("push", "pull_request", "issue_comment", "pull_request_review", "pull_request_review_comment")


def _rights(permission: str, scope: str = "repo") -> str:
    return f"the `{scope}` scope or, if it is a fine-grained token, the permission {permission}"


def full_name(owner: str, name: str) -> str:
    """ "owner/name", validated because it becomes part of a URL."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", owner, re.ASCII):
        raise ConfigError(f"{owner!r} is not the name of a user or an organisation; check its spelling")
    try:
        return f"{owner}/{repository_name(name)}"
    except ValueError as error:
        raise ConfigError(str(error)) from None


def _at(repo: str) -> str:
    owner, _, name = repo.partition("/")
    return f"/repos/{full_name(owner, name)}"


class Forge(AbstractContextManager["Forge"]):
    """Thread-safe. `repo` is always "owner/name", and every refusal is a ForgeError."""

    def __init__(self, api_url: str, token: str) -> None:
        self._transport = Transport(api_url, token)
        self._request = self._transport.request
        self._token = token
        self._basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self.api_url = self._transport.api_url
        self._is_gitea = self.api_url.endswith("/api/v1")
        served_beside = re.sub(r"/api/v[13]$", "", self.api_url)
        self.web_url = (
            served_beside if served_beside != self.api_url else self.api_url.replace("//api.", "//")
        )

    @classmethod
    def from_environment(cls) -> Self | None:
        """None without a GITHUB_TOKEN."""
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        return cls(os.environ.get("GITHUB_API_URL", "").strip() or GITHUB_API, token) if token else None

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def lacks_scope(self, scope: str) -> bool:
        """Whether the token is known to lack a scope. Only classic tokens tell, and only after a request."""
        return self._transport.scopes is not None and scope not in self._transport.scopes

    @cached_property
    def user(self) -> str:
        """The token's login. An app's token has none, and is refused with status 403."""
        needs = "a user behind it (with an app's token, name the organisation with --org)"
        return self._get(User, "/user", to="identify the token's user", needs=needs).login

    def repository(self, repo: str) -> ForgeRepository | None:
        """Look up a repository; None if it does not exist.

        The old name of a renamed one is refused with status 301.
        """
        to, needs = f"look up {repo}", _rights("Metadata: read")
        try:
            found = self._get(ForgeRepository, _at(repo), to=to, needs=needs)
        except ForgeError as error:
            if error.status == 404:
                return None
            if error.status not in (301, 302, 307, 308):
                raise
        else:
            if found.full_name.lower() == repo.lower():
                return found
        raise ForgeError(f"{repo} was renamed or moved, which is never followed; give its present name", 301)

    def topics(self, repo: str) -> tuple[str, ...]:
        to, needs = f"read the topics of {repo}", _rights("Metadata: read")
        return self._get(Topics, f"{_at(repo)}/topics", to=to, needs=needs).names or ()

    def create_repository(self, name: str, description: str, org: str | None) -> ForgeRepository:
        """Create a private, empty repository. A name that is taken is refused with status 422 (on Gitea, 409)."""
        body = {"name": name, "description": description, "private": True, "auto_init": False}
        needs = _rights(
            'Administration: write (and Repository creation, where offered) on "All repositories"'
        )
        path = f"/orgs/{org}/repos" if org else "/user/repos"
        return self._parsed(
            ForgeRepository, self._request("POST", path, body, to=f"create {name}", needs=needs)
        )

    def set_topics(self, repo: str, *topics: str) -> None:
        body = {"topics" if self._is_gitea else "names": topics}
        needs = _rights("Administration: write")
        self._request("PUT", f"{_at(repo)}/topics", body, to=f"set the topics of {repo}", needs=needs)

    def delete_repository(self, repo: str) -> None:
        needs = f"{_rights('Administration: write', 'delete_repo')}; an organisation can also forbid deleting"
        try:
            self._request("DELETE", _at(repo), to=f"delete {repo}", needs=needs)
        except ForgeError as error:
            # A 404 is also how a forge refuses a token that may not know.
            if error.status != 404 or self.repository(repo):
                raise

    def add_webhook(self, repo: str, url: str, secret: str) -> None:
        config = {"url": url, "content_type": "json", "secret": secret}
        kind = {"type": "gitea"} if self._is_gitea else {"name": "web"}
        body = {**kind, "active": True, "events": _EVENTS, "config": config}
        needs = _rights("Webhooks: write")
        self._request("POST", f"{_at(repo)}/hooks", body, to=f"add a webhook to {repo}", needs=needs)

    def set_status(self, repo: str, sha: str, state: State, *, context: str, description: str) -> None:
        if not re.fullmatch("[0-9a-f]{40,64}", sha):
            raise ConfigError(f"{sha!r} is not a full SHA")
        body = {"state": state, "context": context, "description": description[:_STATUS_CHARACTERS]}
        needs = _rights("Commit statuses: write")
        self._request("POST", f"{_at(repo)}/statuses/{sha}", body, to=f"set a status on {repo}", needs=needs)

    def successful_statuses(self, repo: str, sha: str) -> set[str]:
        """The contexts whose latest status on the commit is a success."""
        to, needs = f"read the statuses of a commit in {repo}", _rights("Commit statuses: read")
        path = f"{_at(repo)}/commits/{quote(sha, safe='')}/status?per_page=100"
        found = self._get(Statuses, path, to=to, needs=needs).statuses or ()
        return {status.context for status in found if status.state == "success"}

    def may_write(self, repo: str, login: str) -> bool:
        to, needs = f"look up a user's rights in {repo}", _rights("Metadata: read")
        path = f"{_at(repo)}/collaborators/{quote(login, safe='')}/permission"
        return self._get(Access, path, to=to, needs=needs).permission in ("owner", "admin", "write")

    def keep_comment(self, repo: str, number: int, marker: str, text: str) -> None:
        """Post one comment on an issue or pull request, or update ours that starts with `marker`."""
        body = f"{marker}\n{text}"[:COMMENT_CHARACTERS]
        comments = self._comments(repo, number)
        ours = next((one for one in comments if one.body.startswith(marker) and self._wrote(one)), None)
        to, needs = f"comment on {repo}#{number}", _rights("Pull requests: write")
        if ours is None:
            self._request(
                "POST", f"{_at(repo)}/issues/{number:d}/comments", {"body": body}, to=to, needs=needs
            )
        elif ours.body != body:
            self._request(
                "PATCH", f"{_at(repo)}/issues/comments/{ours.id}", {"body": body}, to=to, needs=needs
            )

    def issue(self, repo: str, number: int) -> Issue:
        to, needs = f"read {repo}#{number}", _rights("Issues: read")
        return self._get(Issue, f"{_at(repo)}/issues/{number:d}", to=to, needs=needs)

    def pull_request(self, repo: str, number: int) -> PullRequest:
        to, needs = f"read {repo}#{number}", _rights("Pull requests: read")
        return self._get(PullRequest, f"{_at(repo)}/pulls/{number:d}", to=to, needs=needs)

    def git_url(self, repo: str) -> str:
        """The clone URL. It is built from the configured address, so a name from a payload cannot redirect it."""
        return f"{self.web_url}{_at(repo).removeprefix('/repos')}.git"

    def git_environment(self, url: str) -> dict[str, str]:
        """The `env` for `git.program.git` to reach one address, with the token in no argument or file."""
        settings = {
            f"http.{url}.extraHeader": f"Authorization: Basic {self._basic}",
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",  # with the next, so that a silent server is not waited on for ever
            "http.lowSpeedTime": "120",
            "credential.helper": "",
            "core.hooksPath": os.devnull,
            "gc.auto": "0",
        }
        if authorities := os.environ.get("SSL_CERT_FILE"):  # git then trusts what the API's client does
            settings["http.sslCAInfo"] = authorities
        environment = {name: value for name, value in os.environ.items() if _NETWORK.fullmatch(name)}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return environment

    def redacted(self, text: str) -> str:
        return text.replace(self._basic, "[token]").replace(self._token, "[token]")

    def _comments(self, repo: str, number: int) -> Iterator[Comment]:
        to, needs = f"read the comments on {repo}#{number}", _rights("Pull requests: read")
        path = f"{_at(repo)}/issues/{number:d}/comments?per_page=100"
        while True:
            response = self._request("GET", path, to=to, needs=needs)
            yield from self._parsed(list[Comment], response)
            following = response.links.get("next", {}).get("url", "")
            if not following.startswith(f"{self.api_url}/"):  # the token goes to no other address
                return
            path = following.removeprefix(self.api_url)

    def _wrote(self, comment: Comment) -> bool:
        """Whether the comment is ours. The marker is no proof, since anyone can type it."""
        try:
            return comment.user is not None and comment.user.login == self.user
        except ForgeError as error:
            if error.status != 403:
                raise
            return comment.user is not None and comment.user.login.endswith("[bot]")

    def _get(self, shape: type[Reply], path: str, *, to: str, needs: str) -> Reply:
        return self._parsed(shape, self._request("GET", path, to=to, needs=needs))

    def _parsed(self, shape: type[Reply], response: httpx.Response) -> Reply:
        try:
            return TypeAdapter(shape).validate_python(json_of(response))
        except ValidationError:
            raise ForgeError(
                f"{self.api_url} does not answer as GitHub's API does; set GITHUB_API_URL to "
                "https://HOST/api/v3 for GitHub Enterprise or https://HOST/api/v1 for Gitea"
            ) from None
