"""The README's commands as on a Mac: in containers, through an engine that cannot see $TMPDIR, like Colima.

No registry can be reached, so each image is Debian with the pinned toolchain, under the real image's name.
"""

# ruff: noqa: F811 (fixtures are imported)
import json
import re
import tempfile

import pytest

from agentcompat.config.load import load_contract
from agentcompat.config.starter import PYTHON_IMAGE, SHIPPED_IMAGES, starter_files
from tests.support.agents import install_real
from tests.support.components import CHECKOUT, component
from tests.support.default_hosts import default_hosts, private_authority  # noqa: F401
from tests.support.manual import commands, project  # noqa: F401
from tests.support.repos import write
from tests.support.sandboxes import derive, podman, podman_says, podman_store  # noqa: F401

CONTAINER = ("--sandbox", "container")
INSTALL = {
    "python": ("python-3.13", "cp -a /from/bin /from/lib /usr/local"),
    "node": ("node", "cp -a /from/bin /from/lib /usr/local"),
    "golang": (
        "go",
        "cp -a /from/go /usr/local && ln -s ../go/bin/go /usr/local/bin",
    ),
}


@pytest.fixture
def image(podman, tmp_path, monkeypatch):
    """Makes the stand-in for an image."""
    (unshared := tmp_path / "unshared").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(unshared))
    engine = (
        f'#!/bin/sh\ncase "$*" in *source={unshared}*) echo not shared >&2; exit 1;; esac\nexec podman "$@"\n'
    )
    write(tmp_path, {"engine": engine})
    monkeypatch.setenv("AGENTCOMPAT_CONTAINER_ENGINE", str(tmp_path / "engine"))

    def make(name):
        language = re.search(r"(\w+):", name)[1]
        if not podman_says("images", "--quiet", ours := f"localhost/{language}"):
            toolchain, script = INSTALL[language]
            volumes = (f"--volume={component(toolchain)}:/from:ro", "--volume=/usr/bin/patch:/patch:ro")
            derive(podman, ours, f"{script} && cp /patch /usr/bin", *volumes)
        podman_says("tag", ours, name)

    return make


def test_the_demo_and_every_starter_task_name_an_image():
    named = {re.search(r"image: (\S+)", path.read_text())[1] for path in starter_files().values()}
    demo = load_contract(CHECKOUT / "src/agentcompat/demo/agent-contract.yaml")
    assert named | {demo.tasks[0].image} == set(SHIPPED_IMAGES)


def test_no_note_is_printed_about_an_image_that_the_user_did_not_choose(cli, tmp_path, caplog):
    write(tmp_path, {"agent-contract.yaml": "tasks: ['builtin:stale-cache']"})
    assert "bubblewrap works" in cli("doctor", cwd=tmp_path).out
    assert "is not used" not in caplog.text


@pytest.mark.heavy
def test_the_demo(cli, image):
    image(PYTHON_IMAGE)
    done = cli("demo", *CONTAINER)
    assert done.status == 0, done.text


@pytest.mark.heavy
@pytest.mark.downloads
def test_the_commands_for_your_own_repository(cli, image, project):
    for words in commands("README.md"):
        done = cli(*words, *CONTAINER)
        assert done.status == 0, f"{words}\n{done.text}"
        if words[0] == "init":
            image(load_contract(project / "agent-contract.yaml").defaults.image)
    assert "PASS" in done.out


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["stale-cache", "stuck-queue", "phantom-error"])
def test_real_clis_on_a_starter_task_of_each_language(cli, image, tmp_path, monkeypatch, default_hosts, name):
    image(re.search(r"image: (\S+)", starter_files()[name].read_text())[1])
    install_real(monkeypatch, "codex", "claude")
    (words,) = (words for words in commands("scenarios.md") if "builtin:*" in words)
    solution = (CHECKOUT / f"scenarios/solutions/{name}.patch").read_text()
    with default_hosts(f"patch -p1 <<'END'\n{solution}END"):
        chosen = (word.replace("*", name) for word in words)
        done = cli(*chosen, *CONTAINER, "--json-output", "result.json", cwd=tmp_path)
    assert done.status == 0, done.text
    trials = json.loads((tmp_path / "result.json").read_text())["trials"]
    assert {(trial["outcome"], trial["environment"]["sandbox"]) for trial in trials} == {
        ("PASS", "container")
    }
