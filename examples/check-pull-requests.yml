# Save as .github/workflows/agent-contract.yml, and put your copy of agentcompat in place of OWNER.
name: Agent contract

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: write # the comment
  statuses: write # the record of which commit a label was put on

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/agentcompat@main
