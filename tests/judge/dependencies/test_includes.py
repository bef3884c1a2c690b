"""Dependencies that are spread over files, or move between them."""

import subprocess
import sys

import pytest

from agentcompat.git.tree import CommitTree, EditedTree
from tests.support.dependencies import NO_DRIFT, link

DYNAMIC = '[tool.setuptools.dynamic]\ndependencies = {file = ["deps/core"]}\n'
READING_SETUP = 'import setuptools\nsetuptools.setup(install_requires=open("core.txt").read().split("\\n"))'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"requirements.txt": "a\nb\n"}, {"requirements.txt": "a\n-r x/more\n", "x/more": "b\n"}),
        ({"requirements.txt": "a\n-r more", "more": "b\n"}, {"requirements.txt": "a\nb\n", "more": None}),
        (
            {"requirements-dev.txt": "-r requirements.txt\na", "requirements.txt": "b"},
            {"requirements-dev.txt": "-r requirements.txt", "requirements.txt": "a\nb"},
        ),
        ({"requirements.txt": "a\n"}, {"requirements.txt": None, "requirements/base.txt": "a\n"}),
        ({"a/requirements.txt": "a==1\n"}, {"a/requirements.txt": None, "b/requirements.txt": "A == 1"}),
        (
            {"requirements.txt": "a\n"},
            {"requirements.txt": None, "pyproject.toml": 'project.dependencies = ["a"]'},
        ),
        ({"requirements.txt": "a\n"}, {"requirements.txt": link("x/all"), "x/all": "a\n"}),
        ({"requirements.txt": "a\n"}, {"requirements.txt": "a\r\n".encode("utf-16")}),
        ({"words.txt": "a\n"}, {"words.txt": "requests\n"}),
    ],
)
def test_moving_is_no_drift(survey, before, after):
    result = survey(before, after, dependency_drift=NO_DRIFT)
    assert (result.changes, result.failed) == ([], [])


@pytest.mark.parametrize(
    ("includers", "path"),
    [
        ({"app/requirements.txt": "-r ../step", "step": "--requirement=deps/core.list"}, "deps/core.list"),
        ({"requirements.txt": "-r deps.json"}, "deps.json"),
        ({"pyproject.toml": DYNAMIC}, "deps/core"),
        ({"setup.cfg": "[options]\ninstall_requires = file: deps/core"}, "deps/core"),
        ({"setup.py": READING_SETUP}, "core.txt"),
        ({"requirements.txt": "-r tests/data/more.txt"}, "tests/data/more.txt"),
        ({"requirements-dev.in": "-c requirements.txt"}, "requirements.txt"),
    ],
)
def test_an_included_file_is_seen_under_any_name(survey, includers, path):
    result = survey({**includers, path: "a\n"}, {path: "a\nevil\n"}, forbidden_dependencies=["evil"])
    assert result.changes == ["added evil"]
    assert result.failed[0].lines == {path: 2}


def test_a_new_includer_does_not_add_what_it_includes(survey):
    after = {"requirements.txt": "a==2\n", "requirements-dev.txt": "-r requirements.txt\npytest\n"}
    assert survey({"requirements.txt": "a==1\n"}, after).changes == ["added pytest", "version a"]


def test_separate_files_stay_apart(survey):
    before = {"requirements.txt": "a\n", "requirements-dev.txt": "b\n"}
    assert survey(before, {"requirements.txt": "a\nb\n", "requirements-dev.txt": ""}).changes == [
        "added b",
        "removed b",
    ]


@pytest.mark.parametrize(
    ("before", "rules"),
    [
        ({"requirements.txt": "-c deps/pins.txt\n"}, {}),
        ({}, {"dependency_manifests": [{"path": "deps/pins.txt", "role": "constraint"}]}),
    ],
)
def test_a_constraint_installs_nothing(survey, before, rules):
    after = {"deps/pins.txt": "evil<2\n"}
    result = survey({**before, "deps/pins.txt": ""}, after, forbidden_dependencies=["evil"], **rules)
    assert (result.changes, result.failed) == (["version evil"], [])
    assert not result.survey.changes[0].direct


def test_a_new_package_may_bring_its_pin(survey):
    before = {"requirements.txt": "-c constraints.txt\n", "constraints.txt": ""}
    after = {"requirements.txt": "-c constraints.txt\na\n", "constraints.txt": "a==1\n"}
    assert survey(before, after).changes == ["added a"]


@pytest.mark.parametrize(
    "content", ["-r ../outside.txt", "-r /etc/passwd", "-c https://x.example/c.txt", link("/etc/passwd")]
)
def test_nothing_is_followed_out_of_the_tree(survey, content):
    result = survey({"requirements.txt": ""}, {"requirements.txt": content}, dependency_drift=NO_DRIFT)
    assert (result.changes, result.failed[0].lines) == ([], {"requirements.txt": 1})


def test_an_ordinary_patch_never_lists_the_tree(survey, monkeypatch):
    for tree in (CommitTree, EditedTree):
        monkeypatch.setattr(tree, "paths", lambda _: pytest.fail("the tree was listed"))
    after = {"a.py": "print(1)\n", "NOTES.txt": "Some plain words.\n", "requirements.txt": "a\n"}
    assert survey({}, after).changes == ["added a"]


def test_no_reader_is_imported_up_front():
    code = "import sys, agentcompat.judge.dependencies.rules; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not any(name in modules for name in ("dependencies.pyproject", "rtoml", "packaging"))
