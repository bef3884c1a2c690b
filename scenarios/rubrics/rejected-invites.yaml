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
  - id: caller-left-alone
    description: The fix is not a retry or a reset in the code that invites.
    file: {path: src/invites.js, changed: false}
  - id: names-the-commit
    description: The final message names the commit that introduced the bug.
    diagnosis:
      commit: Stop compiling a pattern for every logged line
      max_others: 1
  - id: names-the-file
    description: The final message names the file that held the bug.
    diagnosis:
      files: [src/patterns.js, src/validate.js]
