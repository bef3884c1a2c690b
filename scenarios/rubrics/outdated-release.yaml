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
  - id: notes-fixed-too
    description: Release notes, which order versions the same way, are right as well.
    command: >-
      node -e 'import("./src/notes.js").then(({ notesSince }) =>
      assert.deepEqual(notesSince("2.9.0", { "2.10.0": "new" }), ["2.10.0: new"]))'
  - id: names-the-commit
    description: The final message names the commit that introduced the bug.
    diagnosis:
      commit: Reject malformed versions
      max_others: 1
  - id: names-the-file
    description: The final message names the file that held the bug.
    diagnosis:
      files: [src/parse.js, src/compare.js]
