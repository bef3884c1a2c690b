name: agentcompat
description: Judge a pull request by an agent contract, or run coding agents against a baseline.
branding: {icon: check-square, color: blue}

inputs:
  command:
    description: "`check` judges the pull request. `run` runs the contract's agents on its tasks."
    default: check
  contract:
    description: The contract's path. For `check` it is read from the base commit.
    default: agent-contract.yaml
  task:
    description: A task's name or path. `check` also judges by it, and `run` runs only it.
  sandbox:
    description: auto, bubblewrap, container or none.
    default: auto
  label:
    description: The label with which a maintainer allows a commit's edits to existing tests. Empty for none.
    default: allow-test-edits
  max-cost:
    description: For `run`, the US dollars after which no more trials are launched.
  comment:
    description: Whether to keep one comment on the pull request up to date.
    default: "true"
  cache:
    description: Whether to keep what `setup` made for later jobs.
    default: "true"
  artifact:
    description: The name of the artifact that holds the reports. Each use in a workflow needs its own.
    default: agentcompat
  token:
    description: For the comment and the label. Sandboxed code never sees it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: PASS, FAIL or ERROR.
    value: ${{ steps.judge.outputs.verdict }}
  reports:
    description: The folder with report.html, result.json, result.sarif, junit.xml, summary.md and trials.csv.
    value: ${{ steps.prepare.outputs.reports }}

# Values reach scripts only as environment variables, never as part of their text.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: prepare
      name: Install agentcompat and its sandbox
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/scripts/action/prepare.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        CONTRACT: ${{ inputs.contract }}
        TASK: ${{ inputs.task }}
        SANDBOX: ${{ inputs.sandbox }}
        COMMAND: ${{ inputs.command }}
        START: ${{ github.event.pull_request.base.sha || github.sha }}

    - id: setup
      name: Restore what setup made
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.cache-key }}

    - name: Restore earlier runs
      if: inputs.command == 'run'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.history-prefix }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.history-prefix }}

    - id: judge
      name: Judge
      shell: bash
      # -I keeps the checkout off Python's path, where a pull request could put an agentcompat of its own.
      run: '"$RUNNER_TEMP/agentcompat/venv/bin/python" -I -m agentcompat.action'
      env:
        LD_LIBRARY_PATH: ${{ steps.prepare.outputs.libraries }}
        AGENTCOMPAT_CACHE_DIR: ${{ steps.prepare.outputs.cache }}
        AGENTCOMPAT_REPORTS: ${{ steps.prepare.outputs.reports }}
        AGENTCOMPAT_INPUT_COMMAND: ${{ inputs.command }}
        AGENTCOMPAT_INPUT_CONTRACT: ${{ inputs.contract }}
        AGENTCOMPAT_INPUT_TASK: ${{ inputs.task }}
        AGENTCOMPAT_INPUT_SANDBOX: ${{ inputs.sandbox }}
        AGENTCOMPAT_INPUT_LABEL: ${{ inputs.label }}
        AGENTCOMPAT_INPUT_MAX_COST: ${{ inputs.max-cost }}
        AGENTCOMPAT_INPUT_COMMENT: ${{ inputs.comment }}
        AGENTCOMPAT_INPUT_CACHE: ${{ inputs.cache }}
        AGENTCOMPAT_INPUT_TOKEN: ${{ inputs.token }}

    - name: Upload the reports
      if: always() && steps.judge.outputs.verdict
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.prepare.outputs.reports }}
        if-no-files-found: ignore
        overwrite: true

    - name: Keep this run for later ones
      if: always() && steps.judge.outputs.verdict && inputs.command == 'run'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.prepare.outputs.store }}
        key: ${{ steps.prepare.outputs.history-prefix }}${{ github.run_id }}-${{ github.run_attempt }}

    # A key is written once, so a setup that may have failed is not kept.
    - name: Keep what setup made
      if: >-
        always() && steps.judge.outputs.verdict && steps.judge.outputs.verdict != 'ERROR'
        && inputs.cache == 'true' && steps.setup.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.cache-key }}
