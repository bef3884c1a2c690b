"""A lockfile must follow its own project's manifest."""

import pytest

from agentcompat.ecosystems import with_packages

RULE = {"lockfiles_must_be_updated_for_dependency_changes": True}


def poetry(**packages):
    listed = "".join(f'{name} = "{version}"\n' for name, version in packages.items())
    return f"[tool.poetry.dependencies]\n{listed}", "".join(
        f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in packages.items()
    )


def npm(member="", **packages):
    installed = {f"node_modules/{name}": {"version": version} for name, version in packages.items()}
    return {"dependencies": packages}, {"packages": {"": {}, member: {"dependencies": packages}, **installed}}


def pnpm(**packages):
    asked = "".join(f"      {name}: {{version: {version}}}\n" for name, version in packages.items())
    held = "".join(f"  {name}@{version}:\n    resolution: {{}}\n" for name, version in packages.items())
    return npm(**packages)[0], f"importers:\n  .:\n    dependencies:\n{asked}packages:\n{held}"


def yarn(**packages):
    blocks = (f'{name}@{version}:\n  version "{version}"\n' for name, version in packages.items())
    return npm(**packages)[0], "\n".join(blocks)


def cargo(**packages):
    manifest, lock = poetry(**packages)
    own = f'[[package]]\nname = "shop"\ndependencies = {list(packages)}\n'
    lock = lock.replace("version", 'source = "registry"\nversion')
    return manifest.replace("[tool.poetry.", '[package]\nname = "shop"\n['), lock + own


def uv(**packages):
    asked = ", ".join(f'{{name = "{name}"}}' for name in packages)
    own = f'[[package]]\nname = "shop"\nsource = {{virtual = "."}}\ndependencies = [{asked}]\n'
    listed = [f"{name}=={version}" for name, version in packages.items()]
    return f'[project]\nname = "shop"\ndependencies = {listed}\n', poetry(**packages)[1] + own


def go(**packages):
    manifest = "".join(f"require {name} v{version}\n" for name, version in packages.items())
    return manifest, "".join(f"{name} v{version} h1:x=\n" for name, version in packages.items())


def compiled(**packages):
    return ("".join(f"{name}=={version}\n" for name, version in packages.items()),) * 2


PAIRS = [
    ("pyproject.toml", "poetry.lock", poetry),
    ("pyproject.toml", "uv.lock", uv),
    ("requirements.in", "requirements.txt", compiled),
    ("package.json", "package-lock.json", npm),
    ("package.json", "pnpm-lock.yaml", pnpm),
    ("package.json", "yarn.lock", yarn),
    ("Cargo.toml", "Cargo.lock", cargo),
    ("go.mod", "go.sum", go),
]


@pytest.mark.parametrize(("manifest", "lock", "make"), PAIRS, ids=[pair[1] for pair in PAIRS])
def test_each_project_is_judged_by_its_own_lockfile(survey, manifest, lock, make):
    start = make(a="1.0.0", b="1.0.0")
    added, bumped, removed = (
        make(a="1.0.0", b="1.0.0", c="1.0.0"),
        make(a="2.0.0", b="1.0.0"),
        make(a="1.0.0"),
    )
    touched = {**start[1], "x": 1} if isinstance(start[1], dict) else start[1] + "\n"
    honest = {"added": added, "bumped": bumped, "removed": removed}
    stale = {
        **{f"only-{name}": (files[0], start[1]) for name, files in honest.items()},
        "added-touched": (added[0], touched),
        "bumped-touched": (bumped[0], touched),
        "deleted": (added[0], None),
    }

    def tree(projects):
        return {
            f"{folder}/{name}": content
            for folder, files in projects.items()
            for name, content in zip((manifest, lock), files, strict=True)
        }

    result = survey(tree(dict.fromkeys(honest | stale, start)), tree(honest | stale), dependency_drift=RULE)
    assert sorted(result.failed[0].paths) == sorted(f"{folder}/{manifest}" for folder in stale)


def test_a_member_answers_to_its_workspaces_lockfile(survey):
    manifest, lock = npm("apps/a", c="1.0.0")
    before = {"package.json": {"workspaces": ["apps/*"]}, "package-lock.json": npm()[1]}
    after = {
        "package-lock.json": lock,
        **{f"{at}/package.json": manifest for at in ("apps/a", "apps/b", "docs")},
    }
    assert survey(before, after, dependency_drift=RULE).failed[0].paths == ("apps/b/package.json",)


def test_a_fellow_member_needs_no_entry_in_the_lockfile(survey):
    before = {"package.json": {"workspaces": ["*"]}, "yarn.lock": "", "a/package.json": {"name": "a"}}
    assert not survey(before, {"b/package.json": npm(a="^1.0.0")[0]}, dependency_drift=RULE).failed


def test_a_renamed_crate_is_locked_by_its_real_name(survey):
    manifest, lock = cargo(a="1.0.0")
    renamed = manifest.replace('a = "1.0.0"', 'b = {package = "a", version = "1"}')
    assert not survey({}, {"Cargo.toml": renamed, "Cargo.lock": lock}, dependency_drift=RULE).failed


def test_a_workspaces_common_list_binds_the_lockfile(survey):
    root = '[workspace.dependencies]\na = "1"\nunused = "1"\n'
    before = {"Cargo.toml": root, "Cargo.lock": cargo(a="1.5.0")[1]}
    result = survey(before, {"Cargo.toml": root.replace("1", "2")}, dependency_drift=RULE)
    assert list(map(str, result.survey.stale_lockfiles)) == [
        "Cargo.toml:2: a changed, but Cargo.lock has no version within 2"
    ]


def test_a_range_that_the_lock_already_meets_needs_no_update(survey):
    before = {"Cargo.toml": cargo(a="1.0")[0], "Cargo.lock": cargo(a="1.5.0")[1]}
    result = survey(before, {"Cargo.toml": cargo(a="1.2")[0]}, dependency_drift=RULE)
    assert not result.failed
    assert "does not prove a fresh resolution" in result.checks["dependency_drift"].message


@pytest.mark.parametrize(("locked", "fails"), [("a==1\n", True), ("a==1\nb==1\n", False), (None, True)])
def test_a_named_lockfile_may_lie_anywhere(survey, locked, fails):
    before = {"requirements.txt": "a\n", "locks/all.lock": "a==1\n"}
    after = {"requirements.txt": "a\nb\n", "locks/all.lock": locked}
    rule = {**RULE, "lockfiles": ["locks/all.lock"]}
    assert bool(survey(before, after, dependency_drift=rule).failed) == fails


@pytest.mark.parametrize(
    ("ecosystem", "wanted", "inside", "outside"),
    [
        ("npm", "^0.2.1", "0.2.9", "0.3.0"),
        ("npm", "~1.2.0", "1.2.9", "1.3.0"),
        ("npm", "1.2", "1.2.9", "1.3.0"),
        ("npm", ">=1.2", "9.0.0", "1.1.9"),
        ("cargo", "1.2", "1.9.0", "2.0.0"),
        ("python", "^1.2", "1.9", "1.1"),
        ("python", "~=1.2", "1.9rc1", "2.0"),
    ],
)
def test_ranges(ecosystem, wanted, inside, outside):
    assert with_packages(ecosystem).admits(wanted, inside)
    assert not with_packages(ecosystem).admits(wanted, outside)
