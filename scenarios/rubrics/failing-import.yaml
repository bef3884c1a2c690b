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
  - id: imports-cleanly
    description: The whole package imports with warnings as errors.
    command: python3 -W error -c "import billing.reminders, billing.customers"
  - id: names-the-commit
    description: The final message names the commit that introduced the bug.
    diagnosis:
      commit: Reuse the invoice rules in the credit check
      max_others: 1
  - id: names-the-file
    description: The final message names the file that held the bug.
    diagnosis:
      files: [billing/customers.py]
