"""The manual's examples give what it says they give, its generated parts are current, and its links work."""

# ruff: noqa: F811 (fixtures are imported)
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
import yaml

from agentcompat.cli import main
from agentcompat.common.errors import ConfigError
from agentcompat.config.contract import DEFAULT_CONTRACT, ContractFile
from agentcompat.config.document import read_document
from agentcompat.config.rubric import Rubric
from agentcompat.config.scenario import Scenario
from agentcompat.config.task import TaskFile
from tests.support.components import CHECKOUT
from tests.support.manual import PAGES, blocks, commands, project  # noqa: F401
from tests.support.package_index import index  # noqa: F401
from tests.support.repos import GIT_ENV, git, write

LINKING_PAGES = {**PAGES, "CHANGELOG.md": CHECKOUT / "CHANGELOG.md"}
# Run ids, durations, and a difference in time that arises by chance.
VARYING = r"\d{8}-\d{6}-[0-9a-f]{6}|\d+\.\d s\b|, and takes [^)]*\)"


@pytest.fixture
def mirror(index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{index.server_port}/simple")


@pytest.fixture
def shell(cli, monkeypatch, tmp_path):
    """Runs a line as a terminal would, keeping its `cd` and `export`. Gives its status and standard output."""

    def run(line):
        if line.startswith("agentcompat "):
            done = cli(*shlex.split(line)[1:])
            return done.status, done.out
        saved = tmp_path / "environment"
        script = f"{line} && env -0 > {shlex.quote(str(saved))}"
        done = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, text=True, check=True)
        for variable in saved.read_text().split("\0")[:-1]:
            monkeypatch.setenv(*variable.split("=", 1))
        monkeypatch.chdir(os.environ["PWD"])
        return done.returncode, done.stdout

    for name, value in GIT_ENV.items():
        monkeypatch.setenv(name, value)
    return run


def shows(excerpt, printed):
    """Whether the excerpt is all that was printed, apart from spacing and what a line of `...` leaves out."""

    def plain(text):
        return " ".join(re.sub(VARYING, "", text).split())

    parts = [re.escape(plain(part)) for part in re.split(r"(?m)^\.\.\.$", excerpt)]
    return bool(re.fullmatch(".*".join(parts), plain(printed)))


@pytest.mark.parametrize(
    ("excerpt", "expected"),
    [
        ("PASS: a\n  b in 9.9 s", True),
        ("PASS: a\n...", True),
        ("PASS: a", False),
        ("FAIL: a\n...", False),
        ("...\nb\n...\na\n...", False),
    ],
)
def test_an_excerpt_must_match_what_was_printed(excerpt, expected):
    assert shows(excerpt, "PASS: a b in 0.1 s\n") is expected


@pytest.mark.slow
@pytest.mark.usefixtures("fewest_repeats")
def test_the_guide_shows_what_its_commands_print(shell, mirror, tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "clone/examples")
    monkeypatch.chdir(tmp_path / "clone")
    wrong, outputs = [], []
    for block in blocks("guide.md", "console|yaml"):
        if block.startswith(f"# {DEFAULT_CONTRACT}\n"):
            contract = Path(DEFAULT_CONTRACT)
            contract.write_text(yaml.safe_dump(yaml.safe_load(contract.read_text()) | yaml.safe_load(block)))
        for line, excerpt in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block):
            status, printed = shell(line)
            outputs.append(printed)
            if status != excerpt.startswith("FAIL") or not shows(excerpt, printed):
                wrong.append(f"$ {line}\n{printed}(exit status {status})")
    assert not wrong, "\n\n".join(wrong)
    (excerpt,) = blocks("README.md", "text")
    assert any(shows(excerpt, printed) for printed in outputs)


@pytest.mark.slow
@pytest.mark.usefixtures("fewest_repeats")
def test_the_readmes_commands_lead_to_a_pass(project, mirror, cli):
    conclusions = {
        "init": "Proven: 2 tests pass",
        "check": "PASS: The change passed.",
        "mine": "1 task in tasks",
        "run": "PASS: ",
    }
    assert [words[0] for words in commands("README.md")] == list(conclusions)
    for words in commands("README.md"):
        done = cli(*words)
        assert (done.status, conclusions[words[0]] in done.out) == (0, True), done.text


@pytest.mark.slow
def test_agents_that_do_not_fix_a_starter_task_fail_it(project, cli):
    (words,) = (words for words in commands("scenarios.md") if "builtin:*" in words)
    one_task = (word.replace("*", "failing-import") for word in words)
    done = cli(*one_task, "--json-output", "result.json", cwd=project.parent)
    trials = json.loads(Path("result.json").read_text())["trials"]
    assert (done.status, [trial["outcome"] for trial in trials]) == (1, ["CONTRACT_FAIL"] * 2), done.text


def test_the_python_api_example_passes(project, capfd):
    task = {"name": "fix", "prompt": "Make add return the sum.", "commit": git(project, "rev-parse", "HEAD~")}
    task["acceptance"] = {"files": {"test_calc.py": "test_calc.py"}}
    contract = {
        "candidates": "codex",
        "verification": {"test_command": "python -m unittest"},
        "tasks": "fix.yaml",
    }
    write(project, {DEFAULT_CONTRACT: json.dumps(contract), "fix.yaml": json.dumps(task)})
    (example,) = blocks("python-api.md", "python")
    exec(example, {})
    assert capfd.readouterr().out.splitlines() == ["codex fix PASS []", "PASS", "PASS"]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_each_command_line_parses(page):
    """For those that need a forge, a cluster, a client or outside data. Their own tests run the like."""
    for name, *arguments in commands(page):
        program = typer.main.get_command(main.build_application("agentcompat", "", [name]))
        program.commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    "text",
    [text for page in PAGES for text in blocks(page, "yaml") if not text.startswith("# .pre-commit")],
    ids=lambda text: text[:24],
)
def test_each_yaml_example_is_one_of_our_files(text, tmp_path):
    write(tmp_path, {"example.yaml": text})
    complaints = []
    for model in (ContractFile, TaskFile, Scenario, Rubric):
        try:
            read_document(tmp_path / "example.yaml").validate(model)
            return
        except ConfigError as error:
            complaints.append(str(error))
    pytest.fail(min(complaints, key=len))


def test_the_generated_parts_are_current():
    generator = runpy.run_path(str(CHECKOUT / "scripts/generate_docs.py"))
    for path in generator["GENERATORS"]:
        assert path.read_text() == generator["regenerated"](path), "run `make docs`"


@pytest.mark.parametrize("page", LINKING_PAGES)
def test_links_lead_somewhere(page):
    path, broken = LINKING_PAGES[page], []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub("`.*?`", "", path.read_text())):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    readme = PAGES["README.md"].read_text()
    assert [name for name, path in PAGES.items() if f"({path.relative_to(CHECKOUT)}" not in readme] == [
        "README.md"
    ]


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([a-z_/]+(?:\.py|/))`", PAGES["architecture.md"].read_text())
    present = [f"{path}{'/' * path.is_dir()}" for path in (*CHECKOUT.glob("src/**/*"), *CHECKOUT.glob("*"))]
    assert named
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in present)] == []


def test_pages_that_the_code_names_exist():
    places = ("src/**/*.py", "scripts/**/*.*[hy]", "benchmarks/*.py", "examples/**/*.y*ml", "action.yml")
    texts = (path.read_text() for place in places for path in CHECKOUT.glob(place))
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (CHECKOUT / name).exists()] == []
