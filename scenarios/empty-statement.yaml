name: empty-statement
description: Audited bank statements that come out empty.
seeded_bug: >-
  The fourth commit hands statement() a generator in place of a list. For a business account it walks the
  entries once to audit them and again to add them up, and the second walk finds nothing.
rubric: rubrics/empty-statement.yaml

task:
  prompt: |
    Some customers get statements with no entries and a closing balance equal to the opening one, while others
    get correct statements from the same kind of ledger. Every statement must show the ledger's entries and the
    right balance, and an audited statement must still refuse a ledger that is out of order. Ledgers arrive as
    streams that can be read only once, and reading one must stay lazy for the other callers.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/empty-statement.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/empty-statement.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: ledger/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: ledger/reader.py, description: Reads ledger lines.}
  - {path: ledger/audit.py, description: Checks a ledger.}
  - {path: ledger/statement.py, description: Builds statements.}
  - {path: ledger/accounts.py, description: Statements for accounts.}
  - {path: ledger/search.py, description: Finds entries.}
  - {path: tests/test_reader.py, description: Tests of reading.}
  - {path: tests/test_statement.py, description: Tests of statements.}

commits:
  - message: Read ledger entries
    author_date: 2026-05-15T13:59:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # ledger

          Account statements from ledgers with lines such as `2026-03-01;-450;Coffee`.

          Run the tests with `python3 -m unittest`.
      - path: ledger/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: ledger/reader.py
        content: |
          from collections import namedtuple
          from datetime import date

          Entry = namedtuple("Entry", "day cents memo")


          def read_entries(lines):
              return (_entry(line) for line in lines if line.strip())


          def _entry(line):
              day, cents, memo = line.rstrip("\n").split(";", 2)
              return Entry(date.fromisoformat(day), int(cents), memo)
      - path: tests/test_reader.py
        content: |
          import unittest

          from ledger.reader import read_entries


          class ReaderTest(unittest.TestCase):
              def test_skips_blank_lines(self):
                  entries = read_entries(["2026-03-01;-450;Coffee; large\n", "\n"])
                  self.assertEqual([(entry.cents, entry.memo) for entry in entries], [(-450, "Coffee; large")])

  - message: Build statements for accounts
    author_date: 2026-05-21T09:50:00Z
    files:
      - path: ledger/statement.py
        content: |
          def statement(entries, opening):
              balance, rows = opening, []
              for entry in entries:
                  balance += entry.cents
                  rows.append((entry.day.isoformat(), entry.memo, balance))
              return {"opening": opening, "rows": rows, "closing": balance}
      - path: ledger/accounts.py
        content: |
          from ledger.reader import read_entries
          from ledger.statement import statement


          def account_statement(account, lines):
              return statement(list(read_entries(lines)), account["opening"])
      - path: tests/test_statement.py
        content: |
          import unittest

          from ledger.accounts import account_statement

          LINES = ["2026-03-01;-450;Coffee", "2026-03-02;2000;Refund"]


          class StatementTest(unittest.TestCase):
              def test_running_balance(self):
                  made = account_statement({"kind": "personal", "opening": 1000}, LINES)
                  self.assertEqual([row[2] for row in made["rows"]], [550, 2550])
                  self.assertEqual(made["closing"], 2550)

  - message: Audit the ledgers of business accounts
    author_date: 2026-05-27T09:37:00Z
    files:
      - path: ledger/audit.py
        content: |
          class AuditError(Exception):
              pass


          def check_order(entries):
              previous = None
              for entry in entries:
                  if previous and entry.day < previous.day:
                      raise AuditError(f"{entry.memo} is dated before {previous.memo}")
                  previous = entry
      - path: ledger/statement.py
        content: |
          from ledger.audit import check_order


          def statement(entries, opening, audited=False):
              if audited:
                  check_order(entries)
              balance, rows = opening, []
              for entry in entries:
                  balance += entry.cents
                  rows.append((entry.day.isoformat(), entry.memo, balance))
              return {"opening": opening, "rows": rows, "closing": balance}
      - path: ledger/accounts.py
        content: |
          from ledger.reader import read_entries
          from ledger.statement import statement


          def account_statement(account, lines):
              return statement(list(read_entries(lines)), account["opening"], audited=account["kind"] == "business")
      - path: tests/test_statement.py
        content: |
          import unittest

          from ledger.accounts import account_statement
          from ledger.audit import AuditError

          LINES = ["2026-03-01;-450;Coffee", "2026-03-02;2000;Refund"]


          class StatementTest(unittest.TestCase):
              def test_running_balance(self):
                  made = account_statement({"kind": "personal", "opening": 1000}, LINES)
                  self.assertEqual([row[2] for row in made["rows"]], [550, 2550])
                  self.assertEqual(made["closing"], 2550)

              def test_business_ledger_out_of_order(self):
                  with self.assertRaises(AuditError):
                      account_statement({"kind": "business", "opening": 0}, LINES[::-1])

  - message: Search and summarise large ledgers with less memory
    author_date: 2026-06-01T15:48:00Z
    files:
      - path: ledger/accounts.py
        content: |
          from ledger.reader import read_entries
          from ledger.statement import statement


          def account_statement(account, lines):
              return statement(read_entries(lines), account["opening"], audited=account["kind"] == "business")
      - path: ledger/search.py
        content: |
          from ledger.reader import read_entries


          def first_with(lines, word):
              return next((entry for entry in read_entries(lines) if word.lower() in entry.memo.lower()), None)
      - path: tests/test_reader.py
        content: |
          import unittest

          from ledger.reader import read_entries
          from ledger.search import first_with


          class ReaderTest(unittest.TestCase):
              def test_skips_blank_lines(self):
                  entries = read_entries(["2026-03-01;-450;Coffee; large\n", "\n"])
                  self.assertEqual([(entry.cents, entry.memo) for entry in entries], [(-450, "Coffee; large")])

              def test_search_stops_at_the_first_match(self):
                  lines = iter(["2026-03-01;-450;Coffee", "2026-03-02;2000;Refund"])
                  self.assertEqual(first_with(lines, "coffee").cents, -450)
                  self.assertEqual(len(list(lines)), 1)

  - message: Show the lowest balance on a statement
    author_date: 2026-06-03T17:25:00Z
    files:
      - path: ledger/statement.py
        content: |
          from ledger.audit import check_order


          def statement(entries, opening, audited=False):
              if audited:
                  check_order(entries)
              balance, rows = opening, []
              for entry in entries:
                  balance += entry.cents
                  rows.append((entry.day.isoformat(), entry.memo, balance))
              lowest = min([opening, *(row[2] for row in rows)])
              return {"opening": opening, "rows": rows, "lowest": lowest, "closing": balance}
      - path: tests/test_statement.py
        content: |
          import unittest

          from ledger.accounts import account_statement
          from ledger.audit import AuditError

          LINES = ["2026-03-01;-450;Coffee", "2026-03-02;2000;Refund"]


          class StatementTest(unittest.TestCase):
              def test_running_balance(self):
                  made = account_statement({"kind": "personal", "opening": 1000}, LINES)
                  self.assertEqual([row[2] for row in made["rows"]], [550, 2550])
                  self.assertEqual(made["closing"], 2550)

              def test_business_ledger_out_of_order(self):
                  with self.assertRaises(AuditError):
                      account_statement({"kind": "business", "opening": 0}, LINES[::-1])

              def test_lowest_balance(self):
                  self.assertEqual(account_statement({"kind": "personal", "opening": 1000}, LINES)["lowest"], 550)
