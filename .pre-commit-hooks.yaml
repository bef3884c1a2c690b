- id: agentcompat-check
  name: agentcompat check
  description: Judge the working tree by agent-contract.yaml, as it is at HEAD.
  entry: agentcompat check
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit]
