# The contract for nightly-regressions.yml. Save it at the repository's root.
version: 1
baseline: {agent: codex-pinned}
candidates: [codex-latest]
agents:
  codex-pinned: {use: codex, program: ../pinned/node_modules/.bin/codex}
  codex-latest: {use: codex, program: ../latest/node_modules/.bin/codex}
setup: python3 -m venv .venv && .venv/bin/pip install -e '.[test]'
verification:
  test_command: .venv/bin/pytest -q
gate: regression
trials: 5
tasks: [tasks/*/task.yaml]
