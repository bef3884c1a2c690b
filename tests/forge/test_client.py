import json
import re
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import pytest

from agentcompat.api import scenarios
from agentcompat.common.errors import ConfigError
from agentcompat.forge.client import COMMENT_CHARACTERS, Forge
from tests.support.components import component
from tests.support.scenarios import write_scenario

MARKER = "<!-- ours -->"
COMMENTS = r"/repos/tester/r/issues/1/comments\?per_page=100"


def comment(number, login, body=f"{MARKER}\nold"):
    return {"id": number, "user": login and {"login": login}, "body": body}


@pytest.fixture
def forge(github):
    github.add("tester/r")
    with Forge.from_environment() as client:
        yield client


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.hub.example/api/v3/", "https://api.hub.example"),
        ("https://forge.example/gitea/api/v1", "https://forge.example/gitea"),
    ],
)
def test_git_addresses_follow_from_the_apis(api, web):
    with Forge(api, "token") as forge:
        assert forge.git_url("team/shop") == f"{web}/team/shop.git"
        with pytest.raises(ConfigError):
            forge.git_url("team/../../other")


def test_our_comment_is_found_on_a_later_page_and_not_among_imitations(github, forge):
    first = [comment(1, "stranger"), comment(2, None), comment(3, "tester", f"> {MARKER}")]
    github.answer("GET", COMMENTS, 200, first, {"Link": f'<{forge.api_url}/more>; rel="next"'})
    github.answer("GET", "/more", 200, [comment(4, "tester")])
    forge.keep_comment("tester/r", 1, MARKER, "x" * 70_000)
    method, path, body = github.requests[-1]
    assert (method, path, len(body["body"])) == (
        "PATCH",
        "/repos/tester/r/issues/comments/4",
        COMMENT_CHARACTERS,
    )


def test_pages_outside_the_api_are_not_fetched(github, forge):
    github.answer("GET", COMMENTS, 200, [comment(1, "x", "")], {"Link": f'<{github.url}/other>; rel="next"'})
    forge.keep_comment("tester/r", 1, MARKER, "new")
    assert [method for method, _, _ in github.requests] == ["GET", "POST"]


def test_an_app_knows_its_comment_as_a_bots(github, forge):
    github.answer("GET", "/user", 403)
    github.answer("GET", COMMENTS, 200, [comment(1, "stranger"), comment(2, "github-actions[bot]")])
    forge.keep_comment("tester/r", 1, MARKER, "new")
    assert github.requests[-1][1].endswith("/comments/2")


@pytest.mark.heavy
def test_every_request_follows_githubs_published_description(github, forge, tmp_path, monkeypatch):
    file = component("github-schemas/node_modules/@octokit/openapi/generated/api.github.com.json")
    description = json.loads(file.read_bytes())
    examples = description["components"]["examples"]
    monkeypatch.setenv("AGENTCOMPAT_WEBHOOK_SECRET", "secret")
    for org in (None, "team"):
        scenarios.seed(write_scenario(tmp_path), org=org, webhook="https://ci.example/webhook")
        scenarios.reset("example", org=org)
    forge.set_status("tester/r", "a" * 40, "success", context="agentcompat", description="Passed")
    forge.keep_comment("tester/r", 1, MARKER, "first")
    github.answer("GET", COMMENTS, 200, [comment(1, "tester")])
    forge.keep_comment("tester/r", 1, MARKER, "second")
    # GitHub's own example replies must be readable too.
    repository = examples["full-repository"]["value"]
    github.answer("GET", ".*/issues/1", 200, examples["issue"]["value"])
    github.answer("GET", ".*/pulls/1", 200, examples["pull-request"]["value"])
    github.answer("GET", f"/repos/{repository['full_name']}", 200, repository)
    assert forge.issue("tester/r", 1).title == examples["issue"]["value"]["title"]
    assert forge.pull_request("tester/r", 1).head.sha == examples["pull-request"]["value"]["head"]["sha"]
    assert list(forge.repository(repository["full_name"]).topics) == repository["topics"]
    github.answer("GET", ".*/status.*", 200, examples["combined-commit-status"]["value"])
    assert "continuous-integration/jenkins" in forge.successful_statuses("tester/r", "a" * 40)
    github.answer("GET", ".*/permission", 200, {"permission": "read", "role_name": "triage"})
    assert not forge.may_write("tester/r", "triager")

    operations = {check_request(description, *request) for request in github.requests}
    assert len(operations) == 16


def check_request(description, method, path, body):
    def resolved(node):
        for step in node["$ref"].split("/")[1:] if "$ref" in node else ():
            node = (description if step == "components" else node)[step]
        return node

    address = urlsplit(path)
    (operation,) = [
        methods[method.lower()]
        for template, methods in description["paths"].items()
        if re.fullmatch(
            re.sub(r"\{.*?\}", "[^/]+", re.sub(r"\{\w+_(id|number)\}", r"\\d+", template)), address.path
        )
        and method.lower() in methods
    ]
    known = {resolved(parameter)["name"] for parameter in operation.get("parameters", [])}
    assert dict(parse_qsl(address.query)).keys() <= known
    assert not operation.get("deprecated")
    assert (body is not None) == ("requestBody" in operation)
    if body is not None:
        schema = resolved(operation["requestBody"]["content"]["application/json"]["schema"])
        closed = schema | {"additionalProperties": False, "components": description["components"]}
        jsonschema.Draft4Validator(closed).validate(body)
    return operation["operationId"]
