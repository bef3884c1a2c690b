import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.common.errors import ConfigError
from agentcompat.config.load import load_contract
from agentcompat.config.rules import Rules
from tests.support.repos import write

TASK = "name: one\nprompt: Do it.\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(contract, files=None, **narrowing):
        write(tmp_path, ({"agent-contract.yaml": contract} if contract else {}) | (files or {}))
        return load_contract(**narrowing)

    return loaded


def mistakes(load, *arguments, **narrowing):
    with pytest.raises(ConfigError) as raised:
        load(*arguments, **narrowing)
    return str(raised.value)


def test_all_mistakes_come_at_once_with_their_lines(load):
    text = mistakes(
        load,
        "version: 1\ncandidates: [codx]\ntrials: many\nrules:\n  forbiden_paths: [a]\n"
        "  required_paths: [../up]\ntrials: 0\ntasks: [absent.yaml]\nforbidden_paths: [x]\n",
    )
    assert text.splitlines() == [
        "agent-contract.yaml:2: candidates[0]: unknown agent 'codx'; did you mean 'codex'? "
        "or declare it under `agents`",
        "agent-contract.yaml:5: rules.forbiden_paths: unknown key; did you mean 'forbidden_paths'?",
        "agent-contract.yaml:6: rules.required_paths[0]: '../up' can match nothing; write it from the repository's "
        "root, without '..'",
        "agent-contract.yaml:7: duplicate key 'trials', first set on line 3; keep one of them",
        "agent-contract.yaml:7: trials: should be greater than or equal to 1, not '0'",
        "agent-contract.yaml:8: tasks[0]: no task file matches 'absent.yaml'; check the path",
        "agent-contract.yaml:9: forbidden_paths: unknown key; it belongs under 'rules'",
    ]


@pytest.mark.parametrize(
    ("contract", "line", "words"),
    [
        ("version: 2\n", 1, "version 1"),
        ("rules:\n  forbidden_paths:\n    - *.py\n", 3, "quotes"),
        ("rules:\n\ttests_must_pass: true\n", 2, "spaces, not tabs"),
        ('setup: "unclosed\ntrials: 1\n', 1, "quotes"),
        ("trials: 1\n---\ntrials: 2\n", 3, "second YAML document"),
        ("setup: !!python/object:os.system x\n", 1, "not supported"),
        (b"trials: 1\nproject: {name: caf\xe9}\n", 2, "UTF-8"),
        ("version:\u00a01\ntrials: 2\n", 2, "no-break spaces"),
        ("```yaml\ntrials: 2\n```\n", 1, "remove the ```"),
        ("- a\n", 1, "not a mapping"),
        ("a: " + "[" * 100_000, 1, "nested more than"),
        ("rules: {tests_must_pass: true}\n", 1, "verification.test_command"),
        ("rules: {max_changed_files: 1, changed_files: {max: 2}}\n", 1, "disagree"),
        ("agents:\n  mine: {model: m}\n", 2, "needs `use`"),
        ("agents:\n  mine: {use: codex, command: [x]}\n", 2, "both"),
        ("agents:\n  mine: {use: codex, base_url: 'http://u:p@llm.example'}\n", 2, "credentials"),
        ("agents:\n  mine: {use: codex, allow_hosts: ['https://llm.example']}\n", 2, "not a host"),
        ("agents:\n  mine:\n    use: codex\n    files: {AGENTS.md: absent.md}\n", 4, "cannot read"),
        ("baseline: codex\ncandidates: [codex]\n", 2, "listed twice"),
        ("rules: {forbidden_dependencies: ['@scope/fine', 'requests>=2']}\n", 1, "without a version"),
        ("repo: absent\n", 1, "does not exist"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_names_its_file_line_and_fix(load, contract, line, words):
    text = mistakes(load, contract)
    assert text.startswith(f"agent-contract.yaml:{line}: ")
    assert words in text


def test_aliases_cannot_multiply_past_the_limit(load):
    levels = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 10)}]\n" for n in range(12))
    assert "aliases expanded" in mistakes(load, "l0: &l0 x\n" + levels)


def test_anchors_and_merges_work(load):
    contract = load("agents:\n  a: &a {use: codex, model: m}\n  b: {<<: *a, model: n}\n")
    assert (contract.agents["b"].adapter, contract.agents["b"].settings.model) == ("codex", "n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_mean_the_same_however_they_were_saved(load, encoding, newline):
    task = (
        "name: é\ncommit: 0123456\nprompt: |\n  Réparez.\n  Merci.\nverification: {env: {V: 1.10, W: no}}\n"
    )
    (loaded,) = load("tasks: t.yaml\n", {"t.yaml": task.replace("\n", newline).encode(encoding)}).tasks
    assert (loaded.name, loaded.commit, loaded.prompt) == ("é", "0123456", "Réparez.\nMerci.\n")
    assert loaded.verification.env == {"V": "1.10", "W": "no"}


def test_a_task_takes_the_contracts_defaults_and_holds_its_files(load, tmp_path):
    contract = load(
        "verification: {test_command: pytest, env: {A: a}, known_failures: [x]}\ntasks: [tasks/*.yaml]\n",
        {
            "tasks/one.yaml": TASK + "verification: {env: {B: b}, test_command: []}\nsolution: fix.patch\n"
            "acceptance: {files: {tests: hidden}}\n",
            "tasks/hidden/deep/test_a.py": "pass\n",
            "tasks/fix.patch": "diff",
        },
    )
    (task,) = contract.tasks
    assert task.verification.env == {"A": "a", "B": "b"}
    assert task.verification.test_command == task.acceptance_commands == ("pytest",)
    assert {path: file.content for path, file in task.hidden_tests.items()} == {
        "tests/deep/test_a.py": b"pass\n"
    }
    assert task.solution == b"diff"
    assert {path.name for path in task.withheld} == {"one.yaml", "hidden", "fix.patch"}


def test_two_tasks_cannot_share_a_name(load):
    assert "b.yaml:1: name: 'one' is also" in mistakes(
        load, "tasks: [a.yaml, b.yaml]\n", {"a.yaml": TASK, "b.yaml": TASK}
    )


def test_options_narrow_the_matrix_to_what_is_declared(load):
    contract = "baseline: {agent: codex}\ncandidates: [gemini, kiro]\ntasks: ['t/*.yaml']\n"
    files = {"t/a.yaml": TASK, "t/b.yaml": TASK.replace("one", "two")}
    for written in ("two", "t/b.yaml", "./t/b.yaml"):
        narrowed = load(contract, files, tasks=[written], candidates=["kiro"], trials=3)
        assert [task.name for task in narrowed.tasks] == ["two"]
        assert (narrowed.baseline, narrowed.candidates, narrowed.settings.trials) == ("codex", ("kiro",), 3)
    assert "declares no agent 'claude'" in mistakes(load, contract, candidates=["claude"])
    assert "no such task" in mistakes(load, contract, tasks=["three"])


def test_built_in_agents_and_task_files_need_no_contract(load):
    contract = load(None, {"t.yaml": TASK}, tasks=["t.yaml"], baseline="codex", candidates=["gemini"])
    assert (contract.file, list(contract.agents), contract.tasks[0].name) == (
        None,
        ["codex", "gemini"],
        "one",
    )
    assert "unknown agent" in mistakes(load, None, candidates=["mine"])


def test_show_rules_appends_only_what_is_visible(load):
    contract = "show_rules: true\nrules: {forbidden_paths: docs/}\n"
    contract += "verification: {test_command: pytest}\ntasks: t.yaml\n"
    (task,) = load(contract, {"t.yaml": TASK + "acceptance: {command: secret}\n"}).tasks
    assert task.prompt.startswith("Do it.\n\n")
    assert "docs/**" in task.prompt
    assert "`pytest`" in task.prompt
    assert "secret" not in task.prompt


globs = st.lists(st.sampled_from(["a/**", "a/b/**", "c", "**"]), max_size=2)
rules = st.fixed_dictionaries(
    {},
    optional={
        "tests_must_pass": st.booleans(),
        "forbidden_paths": globs,
        "required_paths": globs,
        "changed_files": st.fixed_dictionaries(
            {}, optional={"max": st.integers(0, 5), "exclude": globs, "include_ignored": st.booleans()}
        ),
        "dependency_drift": st.fixed_dictionaries({}, optional={"removals_forbidden": st.booleans()}),
    },
).map(Rules.model_validate)


@given(rules, rules)
def test_a_tasks_rules_only_tighten(contract, task):
    merged = contract.tightened_by(task)
    assert (merged.tests_must_pass is not False) >= (contract.tests_must_pass is not False)
    for either in (contract, task):
        assert set(merged.forbidden_paths) >= set(either.forbidden_paths)
        assert set(merged.required_paths) >= set(either.required_paths)
        assert merged.dependency_drift.removals_forbidden >= either.dependency_drift.removals_forbidden
        assert merged.changed_files.include_ignored >= either.changed_files.include_ignored
        assert either.changed_files.max is None or merged.changed_files.max <= either.changed_files.max
    if contract.changed_files.max is not None:
        for path in ("a/x", "a/b/x", "c", "d"):
            assert merged.changed_files.excludes(path) <= contract.changed_files.excludes(path)
