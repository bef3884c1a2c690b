"""Input past a limit is refused by a process that may use little memory and little time."""

import resource
import subprocess

import pytest

from agentcompat.common import limits
from tests.support.repos import make_repo, write

ALIASES = "l0: &l0 x\n" + "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]\n" for n in range(12))


def refusal(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 * limits.MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    done = subprocess.run(
        ["agentcompat", *arguments], cwd=folder, preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode == 2, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def make_huge(path):
    with path.open("wb") as file:
        file.truncate(8 * 2**30)  # sparse, so it takes no disk


@pytest.mark.parametrize(
    ("text", "words"),
    [(ALIASES, "aliases expanded"), ("a: " + "[" * 1_000_000, "nested more than")],
    ids=["aliases", "nesting"],
)
def test_yaml_that_explodes(tmp_path, text, words):
    write(tmp_path, {"file.yaml": text})
    assert words in refusal(tmp_path, "validate", "file.yaml")


def test_a_huge_or_endless_yaml_file(tmp_path):
    make_huge(tmp_path / "file.yaml")
    assert "MiB" in refusal(tmp_path, "validate", "file.yaml")
    assert "MiB" in refusal(tmp_path, "validate", "/dev/zero")


@pytest.mark.parametrize("options", [(), ("--patch", "huge")], ids=["working tree", "patch"])
def test_a_huge_change(tmp_path, options):
    make_huge(make_repo(tmp_path, {"agent-contract.yaml": "rules: {max_changed_files: 1}\n"}) / "huge")
    assert "256 MiB" in refusal(tmp_path, "check", *options)
