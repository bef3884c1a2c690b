import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.activity.tool_calls import tool_calls
from tests.support.transcripts import call, steps_of


def actions(one):
    (made,) = tool_calls(steps_of(one))
    return [
        " ".join((action.kind, *action.paths)) if action.kind == "edit" else action.kind
        for action in made.actions
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sed -n '1,20p' a.py", ["read"]),
        ("nl -ba a.py | sed -n 1,9p", ["read"]),
        ("cd src && rg -n 'a > b' . | head", ["search"]),
        ("git -C repo grep total", ["search"]),
        ("find . -name '*.py' | xargs -0 wc -l", ["search", "run"]),
        ("make check 2>&1 | tail -5 | grep ok", ["run"]),
        ("ls missing 2>/dev/null >&2", ["search"]),
        ("echo 'cat a.py; rm b.py'", []),
        ("sed -i s/a/b/ a.py b.py", ["edit a.py b.py"]),
        ("sed -i '' -e s/a/b/ a.py", ["edit a.py"]),
        ("perl -pi -e s/a/b/ a.py", ["edit a.py"]),
        ("make && echo done >> 'my notes.txt'", ["run", "edit my notes.txt"]),
        ("(echo a; echo b) > a.py", ["edit a.py"]),
        ("cat > a.py <<'END'\nrm -rf x > y\nEND\nmake", ["edit a.py", "run"]),
        ("cat <<END > a.py\nx\nEND", ["edit a.py"]),
        ("echo x | tee -a a.py", ["edit a.py"]),
        ("make > /tmp/out.log", ["run"]),
        ("cp a.py /tmp/a.py", []),
        ("git checkout -- a.py", ["edit a.py"]),
        ("git checkout -b fix", ["run"]),
        ("git apply --check fix.diff", ["run"]),
        ("git apply fix.diff", ["edit"]),
        ("apply_patch <<'END'\n*** Begin Patch\n*** Update File: a.py\n*** End Patch\nEND", ["edit a.py"]),
        ("""/bin/bash -lc 'echo '"'x y'"' > a.py; cat a.py'""", ["edit a.py", "read"]),
        ('/bin/bash -c "echo \\"x\\" > a.py"', ["edit a.py"]),
        ("A=1 timeout 5 env B=2 cat a.py", ["read"]),
        ("for f in a b; do cat $f; done", ["read"]),
        ("cat a.py 'never closed", ["read"]),
    ],
)
def test_shell_lines(line, expected):
    assert actions(line) == expected


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (call("Edit", file_path="/repo/a.py"), ["edit /repo/a.py"]),
        (call("Edit", failed=True, file_path="/repo/a.py"), []),
        (call("file_change", changes=[{"path": "a.py"}, {"path": "b.py"}]), ["edit a.py b.py"]),
        (call("apply_patch", patchText="*** Add File: a.py\n+x"), ["edit a.py"]),
        (call("execute", command=["bash", "-lc", "cat a.py"]), ["read"]),
        (call("execute", title="grep x a.py"), ["search"]),
        (call("Grep", pattern="x"), ["search"]),
        (call("TodoWrite"), []),
        (call("Bash", command=7), []),
    ],
)
def test_the_clis_own_tools(made, expected):
    assert actions(made) == expected


@pytest.mark.parametrize(
    ("made", "failed"),
    [
        (call("Bash", None, "Exit code 2\nno", command="make"), True),
        (call("Bash", None, "fine", command="make"), False),
        (call("bash", None, "no\n<shellId: 0 completed with exit code 2>", command="make"), True),
        (call("bash", None, "<shellId: 0 completed with exit code 0>", command="make"), False),
        (call("shell", None, "Exit code 2", command="make"), None),
    ],
)
def test_a_transcript_of_format_1_tells_of_failure_only_in_some_clis_text(made, failed):
    assert tool_calls(steps_of(made))[0].failed is failed


PIECES = ["bash -c ", "git ", "sed -i ", "cp ", "env ", "sh ", "<<E\n", "E\n", *"'\"\\|&;><()$` \na\0é"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_line_is_one_command(line):
    assert [made.line for made in tool_calls(steps_of(line))] == [line]
