"""All harness time for a further trial, and `check` with path rules, on large repositories."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness import AGENTCOMPAT, Row, call, peer_program, real_repository, seconds

FILES = 50_000
FURTHER_TRIALS = 20
EDIT = "echo edited >> README.md"
CONTRACT = f"""\
version: 1
candidates: [instant]
agents: {{instant: {{command: [sh, -c, "{EDIT}"]}}}}
verification: {{test_command: grep -q edited README.md}}
tasks: [task.yaml]
"""
# One trial by RepoBench's own executor, without its start-up, its mining or its database.
REPOBENCH_TRIAL = f"""
import asyncio, time
from pathlib import Path
from repobench.config import ExecutionConfig, ProjectConfig
from repobench.core.types import ExecutionTarget, TaskPackage
from repobench.execution.runner import TrialExecutor
from repobench.execution.workspace import WorkspaceManager

here = Path.cwd()
executor = TrialExecutor(
    workspaces=WorkspaceManager(here / "workspaces"),
    execution_cfg=ExecutionConfig(),
    project_cfg=ProjectConfig(test_command="grep -q edited README.md"),
    artifacts_dir=here / "artifacts",
)
target = ExecutionTarget(id="instant", harness="command", command=["sh", "-c", "{EDIT}"])
began = time.perf_counter()
result = asyncio.run(executor.execute(TaskPackage.load(here), target))
assert result.outcome.value == "SOLVED", result
print(time.perf_counter() - began)
"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        large = generate(folder / "large")
        rows = [check(large, folder / "check"), *trials("50,000 files", large, folder / "a", target=0.1)]
        if sympy := real_repository("sympy"):
            rows += trials("sympy", sympy, folder / "b", target=0.2)
        return rows


def generate(repo: Path) -> Path:
    call("git", "init", "-q", "-b", "main", repo)
    stream = ["commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n"]
    for number in range(FILES):
        path = f"src/p{number // 2000}/m{number // 100}/f{number}.py" if number else "README.md"
        content = f"VALUE = {number}\n" * 10
        stream.append(f"M 100644 inline {path}\ndata {len(content)}\n{content}")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input="".join(stream).encode(), check=True)
    call("git", "reset", "-q", "--hard", cwd=repo)
    return repo


def check(repo: Path, folder: Path) -> Row:
    folder.mkdir()
    contract = folder / "agent-contract.yaml"
    contract.write_text("version: 1\nrules: {forbidden_paths: [.github/**], max_changed_files: 3}\n")
    call("sh", "-c", f"sleep 1; git status; {EDIT}", cwd=repo)  # git distrusts files as new as its index
    env = {"AGENTCOMPAT_CACHE_DIR": str(folder / "cache")}
    ours = seconds(lambda: call(AGENTCOMPAT, "check", "--repo", repo, cwd=folder, env=env))
    call("git", "checkout", "README.md", cwd=repo)
    return Row("check with path rules, 50,000 files", ours, target=0.5)


def trials(name: str, repo: Path, folder: Path, target: float) -> list[Row]:
    folder.mkdir()
    (folder / "agent-contract.yaml").write_text(CONTRACT)
    (folder / "task.yaml").write_text("name: edit\nprompt: Edit the README.\n")

    def run(count: int) -> None:
        options = ("--repo", repo, "--trials", count, "--jobs", 1)
        call(AGENTCOMPAT, "run", *options, cwd=folder, env={"AGENTCOMPAT_CACHE_DIR": str(folder / "cache")})

    run(1)
    ours = (seconds(lambda: run(1 + FURTHER_TRIALS), 1) - seconds(lambda: run(1), 3)) / FURTHER_TRIALS
    recipe = seconds(lambda: clone_recipe(repo, folder / "clone"), 3)
    rows = [Row(f"a further trial, {name}", ours, peer="the clone recipe", theirs=recipe, target=target)]
    if program := peer_program("repobench"):
        theirs = repobench(program.with_name("python"), repo, folder / "repobench")
        rows.append(Row(f"a further trial, {name}", ours, peer="RepoBench", theirs=theirs, target=0.1))
    return rows


def clone_recipe(repo: Path, clone: Path) -> None:
    call("git", "clone", "-q", "--no-hardlinks", repo, clone)
    call("sh", "-ec", f"git checkout -q --detach; {EDIT}; git add -A; git diff --cached --binary", cwd=clone)
    shutil.rmtree(clone)


def repobench(python: Path, repo: Path, folder: Path) -> float:
    folder.mkdir()
    call("git", "archive", "-o", folder / "base.tar", "HEAD", cwd=repo)
    patch = "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+1\n"
    files = {
        "instruction.md": "Edit the README.",
        "gold.patch": patch,
        "verifier.patch": patch,
        "metadata.json": '{"task_id": "edit", "base_sha": "0", "gold_sha": "1"}',
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    return float(call(python, "-c", REPOBENCH_TRIAL, cwd=folder))
