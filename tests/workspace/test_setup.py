import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentcompat.agents.launch import Executable
from agentcompat.common.errors import ConfigError, InfraError
from agentcompat.common.files import File, cache_folder
from agentcompat.config.settings import Verification
from tests.support.repos import commit, make_repo, write
from tests.support.workspaces import everything, prepared, replayed, shell

UNIQUE = "head -c 9 /dev/urandom | base64 > ~/unique"
LINES = "".join(f"{number}\n" for number in range(9))


def unique(tree):
    with tree.lease() as workspace:
        return (workspace.home / "unique").read_text()


def test_setup_runs_once_for_what_it_depends_on(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {"a": "1"})

    def result(line=UNIQUE):
        return unique(prepared(repo, setup=(line,), setup_pass_env=("INDEX",)))

    results = [result()]
    assert result() == results[0]
    results.append(result(f"{UNIQUE} "))
    monkeypatch.setenv("INDEX", "other")
    results.append(result())
    commit(repo, {"a": "2"})
    assert len({*results, result()}) == 4


def test_setup_survives_moving_the_cache_without_its_slots(tmp_path, monkeypatch):
    repo = make_repo(tmp_path / "repo", {"a": "1"})
    first = unique(prepared(repo, setup=(UNIQUE,)))
    shutil.copytree(cache_folder(), tmp_path / "moved", ignore=shutil.ignore_patterns("slots"))
    monkeypatch.setenv("AGENTCOMPAT_CACHE_DIR", str(tmp_path / "moved"))
    assert unique(prepared(repo, setup=(UNIQUE,))) == first


def test_setups_edits_are_not_the_agents_and_survive_its_patch(tmp_path):
    repo = make_repo(tmp_path / "repo", {"tox.ini": LINES, "other.ini": "1\n"})
    tree = prepared(repo, setup=("sed -i 1s/0/setup/ tox.ini; echo 2 > other.ini; echo 1 > made",))
    with tree.lease() as workspace:
        shell(workspace, "echo agent >> tox.ini; echo 1 > made")
        change = workspace.collect()
    assert change.paths == ("tox.ini",)
    assert (replayed(repo, change.patch()) / "tox.ini").read_text() == f"{LINES}agent\n"
    with tree.lease() as workspace:
        workspace.put(change.files())
        assert (workspace.root / "tox.ini").read_text() == f"setup{LINES[1:]}agent\n"


def test_only_the_first_setup_gets_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "dummy-token-value")
    repo = make_repo(tmp_path / "repo", {"a": "1"})
    with prepared(repo, setup=('test -n "$TOKEN"',), setup_pass_env=("TOKEN",)).lease() as workspace:
        assert [result.exit_code for result in workspace.run_setup(tmp_path / "evidence")] == [1]
    with pytest.raises(InfraError, match=r"(?s)status 3.*said") as raised:
        prepared(repo, setup=('echo "said $TOKEN"; exit 3', "true"), setup_pass_env=("TOKEN",))
    assert raised.value.cause == "setup"
    assert "dummy-token-value" not in str(raised.value)


def test_a_token_that_setup_saves_is_in_no_workspace_and_nowhere_in_the_cache(tmp_path, monkeypatch):
    token = "Zq81xT7pLm42Vw90Hs35"
    monkeypatch.setenv("INDEX", f"https://ci:{token}@index.example/simple")
    monkeypatch.setenv("TOKEN", token)
    repo = make_repo(tmp_path / "repo", {".npmrc": "fund=false\n"})
    setup = (
        'echo "$INDEX" > ~/pip.conf; echo "token=$TOKEN" >> .npmrc; printf "me:$TOKEN" | base64 > ~/auth',
        'mkdir -p a/b/c/$TOKEN; printf "\\0$TOKEN" > a/b/c/$TOKEN/f; chmod 400 a/b/c/*/f; ln -s a/b/c/$TOKEN link',
    )
    with prepared(repo, setup=setup, setup_pass_env=("INDEX", "TOKEN")).lease() as workspace:
        erased = "x" * len(token)
        assert shell(workspace, "cat ~/pip.conf") == f"https://ci:{erased}@index.example/simple"
        assert shell(workspace, "cat link/f .npmrc") == f"\0{erased}fund=false\ntoken={erased}"
        assert token[4:12] not in shell(workspace, "base64 -d ~/auth")
        assert workspace.collect().paths == ()
    assert token not in repr(everything(cache_folder()))


def test_a_password_that_is_also_a_word_is_erased_from_settings_and_not_from_code(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "requests")
    repo = make_repo(tmp_path / "repo", {"app.py": "import requests\n"})
    setup = 'echo "$PASSWORD" > ~/.netrc; mkdir -p env/lib/site; cp app.py env/lib/site'
    with prepared(repo, setup=(setup,), setup_pass_env=("PASSWORD",)).lease() as workspace:
        assert shell(workspace, "cat ~/.netrc app.py env/lib/site/*") == "xxxxxxxx" + "\nimport requests" * 2


def test_with_no_sandbox_each_directory_has_its_own_setup(tmp_path):
    tree = prepared(make_repo(tmp_path / "repo", {"a": "1"}), sandbox="none", setup=("pwd > ~/where",))
    with tree.lease() as first, tree.lease() as second:
        assert first.root != second.root
        assert [shell(each, "cat ~/where") for each in (first, second)] == [str(first.root), str(second.root)]


def test_commits_share_a_setup_unless_it_edits_what_differs(tmp_path):
    repo = make_repo(tmp_path / "repo", {"old/a": "1", "pins": "1\n", "junk": "1"})
    setup = (f"{UNIQUE}; mkdir env; touch env/tool; cp -r old/a old/a.out; echo set >> pins; rm junk",)
    first = prepared(repo, setup=setup, share_setup="pins")
    commit(repo, {"old/a": None, "b": "2"})
    second = prepared(repo, setup=setup, share_setup="pins")
    assert unique(first) == unique(second)
    with second.lease() as workspace:
        assert shell(workspace, "ls . env; cat pins").split() == [
            ".:",
            "b",
            "env",
            "pins",
            "env:",
            "tool",
            "1",
            "set",
        ]
        assert shell(workspace, "test b -nt env/tool && git rev-parse HEAD") == second.start.commit
        assert workspace.collect().paths == ()
    commit(repo, {"pins": "2\n"})
    assert unique(prepared(repo, setup=setup, share_setup="pins")) != unique(first)


def make_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


@pytest.mark.parametrize("where", ["repo/.venv", "elsewhere"])
def test_an_editable_install_imports_the_patched_code(tmp_path, monkeypatch, where):
    code = "from shop._version import version\nx = %d\n"
    repo = make_repo(
        tmp_path / "repo", {"src/shop/__init__.py": code % 1, ".gitignore": "_version.py\n.env\n"}
    )
    site = make_environment(tmp_path / where)
    write(site, {"shop.pth": f"{repo}/src\n", "six-1.16.0.dist-info/METADATA": ""})
    write(repo, {"src/shop/_version.py": "version = 1", ".env": "KEY=dummy"})
    monkeypatch.setenv("PATH", f"{tmp_path / where}/bin:/usr/bin:/bin")
    tree = prepared(repo)
    with tree.lease() as workspace:
        workspace.put({"src/shop/__init__.py": File((code % 2).encode())})
        assert shell(workspace, "test ! -e .env && python -c 'import shop; print(shop.x)'") == "2"
        assert workspace.collect().paths == ("src/shop/__init__.py",)
    assert tree.environment().packages["six"] == "1.16.0"
    assert tree.environment().tools["python"] == sys.version.split()[0]
    with pytest.raises(ConfigError, match="never see the patch"):
        prepared(repo, sandbox="none")
    write(site, {"new.py": ""})
    assert prepared(repo).key != tree.key


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_installed_packages_and_downloads_are_there(tmp_path, sandbox):
    repo = make_repo(tmp_path / "repo", {"packages/a/index.js": "1", "packages/b/index.js": ""})
    write(repo, {"node_modules/dep/package.json": '{"version": "1.0.0"}', "packages/b/node_modules/c/x": "c"})
    (repo / "node_modules/a").symlink_to("../packages/a")
    make_environment(repo / ".venv")
    write(Path.home(), {".cargo/registry/crate": "d", ".cargo/credentials.toml": "dummy"})
    before = everything(repo)
    tree = prepared(repo, sandbox=sandbox)
    with tree.lease() as workspace:
        workspace.put({"packages/a/index.js": File(b"2"), "packages/b/node_modules/c/x": File(b"forged")})
        assert (
            shell(workspace, "cat node_modules/a/* packages/b/node_modules/c/x ~/.cargo/registry/*") == "2cd"
        )
        shell(
            workspace, "mkdir node_modules/.vite; test ! -e ~/.cargo/credentials.toml && .venv/bin/python -V"
        )
        assert shell(workspace, "git status --porcelain") == "M packages/a/index.js"
    assert everything(repo) == before
    assert tree.environment().packages == {"npm:dep": "1.0.0"}
    os.utime(repo / "packages/b/node_modules/c/x", (1, 1))
    assert prepared(repo, sandbox=sandbox).key != tree.key


@pytest.mark.parametrize("from_an_index", [False, True])
def test_later_code_in_a_borrowed_environment_is_out_of_sight(tmp_path, from_an_index):
    repo = make_repo(
        tmp_path / "repo", {"shop/__init__.py": "", "pyproject.toml": '[project]\nname = "Shop"\n'}
    )
    site = make_environment(repo / ".venv")
    later = ["shop/__init__.py", "shop/cart/sums.py", "till.py", "__pycache__/till.cpython-311.pyc"]
    write(site, dict.fromkeys([*later, "other.py"], "the answer"))
    write(site, {"shop-2.dist-info/RECORD": "".join(f"{path},,\n" for path in later)})
    if not from_an_index:
        write(site, {"shop-2.dist-info/direct_url.json": json.dumps({"url": repo.as_uri()})})
    with prepared(repo).lease() as workspace:
        assert shell(workspace, "grep -rl 'the answer' .venv | xargs -n1 basename") == "other.py"


@pytest.mark.parametrize("package", ["src/shop", "shop"])
def test_an_installed_copy_of_the_project_is_refused(tmp_path, package):
    repo = make_repo(tmp_path / "repo", {f"{package}/__init__.py": ""})
    origin = json.dumps({"url": repo.as_uri(), "dir_info": {}})
    record = {"direct_url.json": origin, "RECORD": "shop/__init__.py,,\n"}
    write(make_environment(repo / ".venv") / "shop-1.dist-info", record)
    with pytest.raises(ConfigError, match="pip install -e"):
        prepared(repo, verification=Verification(test_command=("pytest",)))
    if package == "shop":  # `python -m` finds the sources before the copy
        assert prepared(repo, verification=Verification(test_command=("python -m pytest",))).key
        with pytest.raises(ConfigError, match="pip install -e"):  # the cached tree is no way round it
            prepared(repo, verification=Verification(test_command=("pytest",)))


@pytest.mark.parametrize("script", ["tools/agent.py", "bin/agent"])
def test_an_environment_at_the_root_does_not_bring_the_checkout_along(tmp_path, script):
    repo = make_repo(tmp_path / "repo", {script: "", "pyvenv.cfg": ""})
    mounted = Executable(argv=(), programs=(), script=repo / script).paths_to_mount(repo)
    assert repo / script in mounted
    assert repo not in mounted
