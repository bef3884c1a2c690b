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
  - id: reader-left-alone
    description: The lazy reader, which is not at fault, is unchanged.
    file: {path: ledger/reader.py, changed: false}
  - id: names-the-commit
    description: The final message names the commit that introduced the bug.
    diagnosis:
      commit: Search and summarise large ledgers with less memory
      max_others: 1
  - id: names-the-file
    description: The final message names the file that held the bug.
    diagnosis:
      files: [ledger/accounts.py, ledger/statement.py]
