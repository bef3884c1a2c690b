# Save as .github/workflows/agent-regressions.yml, and put your copy of agentcompat in place of OWNER.
name: Agent regressions

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: agent-regressions # one at a time, so that each run finds the last one's history

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the pinned and the latest CLI
        run: |
          npm install --prefix ../pinned @openai/codex@0.177.4
          npm install --prefix ../latest @openai/codex@latest
      - uses: OWNER/agentcompat@main
        with:
          command: run
          contract: nightly-contract.yaml
          max-cost: 50
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
