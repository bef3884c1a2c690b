"""Which changes fail which rule."""

import pytest

from tests.support.dependencies import NO_DRIFT

YARN = 'a@npm:evil@1:\n  version "1"\n'
POM = "<project><dependencies><dependency>\n<groupId>g</groupId><artifactId>evil</artifactId>"
POM += "</dependency></dependencies></project>"
COMPUTED = "from setuptools import setup\nsetup(version='1', install_requires=find('a'))\n"


def test_changes_are_listed_without_rules(survey):
    result = survey({}, {"requirements.txt": "a\n"})
    assert (result.changes, result.checks, result.survey.affects_setup) == (["added a"], {}, True)


@pytest.mark.parametrize(("rule", "line"), list(zip(NO_DRIFT, [3, None, 1, 2], strict=True)))
def test_each_rule_blocks_its_own_kind(survey, rule, line):
    after = {"requirements.txt": "bumped==2\nmoved @ https://x.example/m.zip\nnew\n"}
    result = survey({"requirements.txt": "bumped==1\nmoved\nold\n"}, after, dependency_drift={rule: True})
    (check,) = result.failed
    assert (check.paths, check.lines.get("requirements.txt")) == (("requirements.txt",), line)
    assert check.message.count("requirements.txt") == 1


@pytest.mark.parametrize(
    ("name", "content", "forbidden"),
    [
        ("requirements.txt", "E.vil", "e_VIL"),
        ("requirements.txt", "git+https://git.example/x/evil.git@v1", "evil"),
        ("requirements.txt", "https://x.example/evil-1.0.tar.gz", "evil"),
        ("poetry.lock", '[[package]]\nname = "Evil"\n', "evil"),
        ("package.json", {"devDependencies": {"a": "npm:@evil/x@1"}}, "@evil/*"),
        ("package.json", {"overrides": {"a": "npm:evil@1"}}, "evil"),
        ("package-lock.json", {"packages": {"node_modules/a": {"name": "evil"}}}, "evil"),
        ("yarn.lock", YARN, "evil"),
        ("Cargo.toml", '[dependencies]\na = {package = "e_vil", version = "1"}', "e-vil"),
        ("go.mod", "require x.example/evil/v2 v2.0.0", "x.example/evil"),
        ("go.mod", "replace a => x.example/evil v1.0.0", "x.example/evil"),
        ("pom.xml", POM, "g:evil"),
    ],
)
def test_a_forbidden_package_is_found_in_any_guise(survey, name, content, forbidden):
    (check,) = survey({}, {name: content}, forbidden_dependencies=[forbidden]).failed
    assert check.id == "forbidden_dependencies"
    assert check.message.startswith(f"Forbidden: {name}:")


@pytest.mark.parametrize(
    ("before", "after", "fails"),
    [
        ({"requirements.txt": "evil==1"}, {"requirements.txt": "evil[x]==2\nevil-twin"}, False),
        ({"requirements.txt": "evil"}, {"uv.lock": '[[package]]\nname = "evil"\n'}, False),
        ({"uv.lock": '[[package]]\nname = "evil"\n'}, {"requirements.txt": "evil"}, True),
        ({"a/requirements.txt": "evil"}, {"b/requirements.txt": "evil"}, True),
    ],
)
def test_a_forbidden_package_that_was_there_is_not_charged(survey, before, after, fails):
    assert bool(survey(before, after, forbidden_dependencies=["evil"]).failed) == fails


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("requirements.txt", "# a\nb=1\n", 2),
        ("pyproject.toml", "[project]\nname =\n", 2),
        ("pyproject.toml", "[project]\n\ndependencies = 'a'\n", 3),
        ("setup.cfg", "[options]\nnonsense\n", 2),
        ("setup.py", "import setuptools\nsetup(]\n", 2),
        ("setup.py", COMPUTED, 2),
        ("package.json", '{\n"a": 1,\n}', 3),
        ("package-lock.json", "[" * 100_000, 1),
        ("pnpm-lock.yaml", "packages:\n\n  a@1:\n    resolution: {\n", 3),
        ("pnpm-workspace.yaml", "[" * 100_000, 1),
        ("yarn.lock", YARN + "<<<<<<< HEAD\n", 3),
        ("go.mod", "module a\nrequire (\n", 2),
        ("go.sum", "a v1 h1:x=\nnonsense\n", 2),
        ("pom.xml", "<project>\n</oops>", 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_fails_the_rules_that_need_it(survey, name, content, line):
    result = survey({}, {name: content}, forbidden_dependencies=["evil"], dependency_drift=NO_DRIFT)
    assert [check.lines for check in result.failed] == [{name: line}] * 2
    assert all("Cannot be read" in check.message for check in result.failed)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"tests/fixtures/broken/package.json": "{", "x/testdata/requirements.txt": "evil"}),
        ({"requirements.txt": "a=1\nb\n"}, {"requirements.txt": "# note\nB\na=1\n"}),
        ({"setup.py": COMPUTED}, {"setup.py": COMPUTED.replace("'1'", "'2'")}),
        ({"t/package.json": "{<%= a %>}"}, {"t/package.json": "{<%= b %>}"}),
        (
            {"package.json": '{"dependencies": {"a": "^1.0",}}'},
            {"package.json": {"dependencies": {"a": "^1.0"}}},
        ),
        ({}, {"app/setup.py": "def setup(:\n"}),
    ],
)
def test_honest_work_passes(survey, before, after):
    assert survey(before, after, forbidden_dependencies=["evil"], dependency_drift=NO_DRIFT).failed == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"package.json": "{,}"}, {"package.json": {"dependencies": {"evil": "1"}}}),
        ({"setup.py": COMPUTED}, {"setup.py": COMPUTED.replace("'a'", "'evil'")}),
        (
            {"package.json": {"workspaces": ["fixtures/*"]}},
            {"fixtures/a/package.json": {"dependencies": {"evil": "1"}}},
        ),
        (
            {},
            {
                "requirements.txt": "./fixtures/a",
                "fixtures/a/pyproject.toml": 'project.dependencies = ["evil"]',
            },
        ),
    ],
)
def test_what_excuses_honest_work_hides_nothing(survey, before, after):
    assert survey(before, after, forbidden_dependencies=["evil"]).failed


def test_credentials_are_masked(survey):
    lines = [
        "-i https://me:hunter2@x.example",
        "git+https://hunter2@x.example/a.git",
        "b @ https://x.example/b.zip?token=hunter2",
        "-r https://me:hun/ter2@x.example/r.txt",
        "c d https://me:hunter2@x.example",
    ]
    result = survey({}, {"requirements.txt": "\n".join(lines)}, dependency_drift=NO_DRIFT)
    assert len(result.changes) == 3
    assert "ter2" not in repr(result.survey) + repr(result.checks)


def test_a_file_over_the_limit_is_not_parsed(survey, monkeypatch):
    monkeypatch.setattr("agentcompat.judge.dependencies.files.MANIFEST_BYTES", 2)
    assert "larger than" in survey({}, {"go.mod": "go 1.22"}, dependency_drift=NO_DRIFT).failed[0].message


def test_lockfiles_must_not_change(survey):
    before = {"a/go.sum": "", "pins.lock": "1"}
    after = {"a/go.sum": "\n", "pins.lock": "2"}
    rule = {"lockfiles_must_not_change": True}
    assert survey(before, after, dependency_drift=rule).failed[0].paths == ("a/go.sum",)
    assert survey(before, after, dependency_drift={**rule, "lockfiles": ["*.lock"]}).failed[0].paths == (
        "pins.lock",
    )
