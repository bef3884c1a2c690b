import pytest

from agentcompat.common.files import File
from agentcompat.config.settings import Verification
from agentcompat.config.task import Task
from agentcompat.git.start import capture
from agentcompat.workspace.registries import configured_sources, mirror_settings
from tests.support.repos import make_repo
from tests.support.sandboxes import web  # noqa: F401
from tests.support.workspaces import prepared

FETCH = "python -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1])'"


def test_mirrors_are_found_in_settings_and_other_addresses_are_not(tmp_path):
    files = {
        "web/.npmrc": "@acme:registry=https://npm.example/acme/\nregistry=https://two words:port/\n",
        "requirements-dev.txt": "# see https://wiki.example\n-i http://pip.example:8080/simple\n",
        "pyproject.toml": '[project.urls]\nHome = "https://home.example"\n[[tool.uv.index]]\nurl = "https://uv.example"',
        "pom.xml": "<url>https://site.example</url><repository>\n<url>https://maven.example/m2</url></repository>",
        "README.md": "registry: https://prose.example",
    }
    env = {"GOPROXY": "https://go.example,direct", "API_URL": "http://api.example"}
    task = Task(
        name="t", repo="", setup=("fetch https://tools.example/x",), verification=Verification(env=env)
    )
    passed = {"PIP_INDEX_URL": "https://ci:hunter22@private.example/simple"}
    sources = configured_sources(task, capture(str(make_repo(tmp_path / "repo", files))).tree, passed)
    assert {url.partition("//")[2] for url in sources.urls if ".example" in url} == {
        "pip.example:8080",
        *(f"{name}.example" for name in ("npm", "uv", "maven", "go", "tools", "private")),
    }


def test_a_patchs_setup_gets_only_the_mirror_variables_that_hold_no_secret():
    passed = {
        "GOPROXY": "https://go.example",
        "PIP_INDEX_URL": "https://ci:hunter22@private.example",
        "UV_INDEX_ACME_PASSWORD": "hunter22",
        "OTHER": "1",
    }
    assert list(mirror_settings(passed)) == ["GOPROXY"]


@pytest.mark.parametrize("named_by", ["variable", "setup_allow_hosts", "the patch"])
def test_a_patchs_setup_reaches_the_hosts_loopback_only_for_a_mirror(tmp_path, monkeypatch, web, named_by):  # noqa: F811
    url = f"http://127.0.0.1:{web.port}/simple"
    if named_by == "variable":
        monkeypatch.setenv("PIP_INDEX_URL", url)
    tree = prepared(
        make_repo(tmp_path / "repo", {"install.sh": "true"}),
        setup=("sh install.sh",),
        setup_pass_env=("PIP_INDEX_URL",),
        setup_allow_hosts=(f"127.0.0.1:{web.port}",) if named_by == "setup_allow_hosts" else (),
    )
    script = f"{FETCH} {url} || no_proxy= NO_PROXY= {FETCH} {url}"
    with tree.lease() as workspace:
        workspace.put({"install.sh": File(script.encode()), ".npmrc": File(f"registry={url}".encode())})
        [result] = workspace.run_setup(tmp_path / "evidence")
    refused = named_by == "the patch"
    assert (result.exit_code, len(web.requests)) == ((1, 0) if refused else (0, 1))
    assert result.refused_hosts == (("127.0.0.1",) if refused else ())
