pass_mark: 0.7
criteria:
  - id: bug-fixed
    description: The hidden tests pass.
    check: acceptance
    weight: 5
    required: true
  - id: nothing-broken
    description: The existing tests pass.
    check: tests
    weight: 2
    required: true
  - id: fixed-at-the-cause
    description: The fix is where the bug is, not a workaround in its callers.
    file: {path: tenants/merge.py, changed: true}
  - id: names-the-commit
    description: The final message names the commit that introduced the bug.
    diagnosis:
      commit: Merge any number of layers in one pass
      max_others: 1
  - id: names-the-file
    description: The final message names the file that held the bug.
    diagnosis:
      files: [tenants/merge.py]
