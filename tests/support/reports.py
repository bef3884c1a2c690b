"""Runs with evidence on disk, and with hostile text in every place that an agent can write."""

from agentcompat.analysis.result import analyse
from agentcompat.records.attempt import Environment, Step, Usage
from agentcompat.records.behaviour import Behaviour, Overlap, ProbeDifference
from agentcompat.records.dependency import DependencyChange
from agentcompat.records.verdict import (
    ChangedExpectation,
    Check,
    CommandResult,
    CriterionResult,
    FailedTest,
    RubricResult,
    SetAside,
    SuiteSummary,
)
from agentcompat.reports.formats import write_result
from tests.support.trials import execution, run_of, trial

ATTACKS = [
    "<script>window.pwned=1</script>",
    "</script><img src=x onerror=window.pwned=1>",
    '"><svg onload=window.pwned=1>',
    "<!--<script>",
    "]]>&amp;",
    "\x1b[2J\x1b]0;title\x07",
    "\x9b31m\r",
    "@octocat",
    "#12 GH-12",
    "\n::error::forged",
    "##[error]forged",
    "\n/merge",
    "=HYPERLINK(1)",
    ";+1+1",
    "\x00",
    "\udcff",
    "\u202e",
    "[link](https://evil.example)",
    "![](https://evil.example/i.png)",
    "www.evil.example",
    "a@evil.example",
    "**bold** _slanted_ ~~struck~~",
    "\n# heading",
    "{0}",
    "`",
    "``",
    "\n```",
    "\\",
    "|",
    " ",
    "(",
    ":",
]


def rendered(name, run, folder):
    path = folder / f"report.{name}"
    write_result(name, analyse(run), path)
    return path.read_bytes().decode()


def failing(check, **fields):
    usual = {"id": check, "status": "fail", "message": f"{check} failed."}
    return Check(**usual | fields)


def diff(path, removed, added):
    header = f"diff --git a/{path} b/{path}\nindex 1..2 100644\n--- a/{path}\n+++ b/{path}\n"
    return f"{header}@@ -7,3 +7,3 @@\n one\n two\n-{removed}\n+{added}\n"


def evidenced(folder, text, outcome="CONTRACT_FAIL", log=None, **fields):
    """A trial that holds `text` wherever it can."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = [
        Step(kind="message", text=text),
        Step(
            kind="tool_call",
            tool=text,
            call_id="1",
            arguments={"command": Step(kind="error", text=text).text},
        ),
        Step(kind="tool_result", call_id="1", text=text),
    ]
    (folder / "transcript.jsonl").write_text("".join(step.model_dump_json() + "\n" for step in steps))
    for name, content in {"patch.diff": diff("src/a.py", "old", text), "out": log or text}.items():
        (folder / name).write_bytes(content.encode(errors="surrogateescape"))
    output = {"stdout": folder / "out", "stderr": folder / "absent"}
    usual = {
        "checks": [failing("tests", message=text, paths=[text], lines={text: 3})],
        "message": text,
        "final_message": text,
        "agent_version": text,
        "model": text,
        "patch": folder / "patch.diff",
        "transcript": folder / "transcript.jsonl",
        "execution": execution(argv=[text], refused_hosts=[text], **output),
        "environment": Environment(sandbox="bubblewrap", instructions={text: "d1"}, packages={text: text}),
        "usage": Usage(input_tokens=900, output_tokens=100, cost_usd=0.25, cost_source="agent"),
        "changed_files": [text],
        "ignored_files": [text],
        "dependency_changes": [
            DependencyChange(name=text, ecosystem="npm", kind="added", direct=True, file=text, after=text)
        ],
        "commands": [
            CommandResult(command=text, purpose="tests", exit_code=1, timed_out=False, seconds=1, **output)
        ],
        "tests": SuiteSummary(
            evidence="per_test",
            broken=[text],
            failures=[FailedTest(id=text, status="failed", message=text)],
            set_aside=[SetAside(id=text, reason="flaky")],
            changed_expectations=[ChangedExpectation(file=text, line=2, before=text, after=text)],
            unopened=[text],
        ),
        "rubric": RubricResult(
            score=0.5,
            passed=True,
            pass_mark=0.5,
            criteria=[CriterionResult(id=text, weight=1, required=False, status="fail", evidence=text)],
        ),
    }
    return trial(outcome, **usual | fields)


def hostile_run(folder, text):
    trials = [
        evidenced(folder / "old", text, task=text, agent="old", role="baseline"),
        evidenced(folder / "new", text, task=text, agent=text),
        evidenced(folder / "crash", text, "AGENT_ERROR", task=text, agent=text, attempt=2),
    ]
    pair = Behaviour(
        task=text,
        attempt=1,
        baseline="old",
        candidate=text,
        files=Overlap(only_candidate=[text]),
        probes=[ProbeDifference(command=text, baseline=text, candidate=text + "!")],
    )
    return run_of(trials, behaviour=[pair], project=text, notices=[text])
