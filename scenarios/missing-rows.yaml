name: missing-rows
description: A nightly export that loses a few rows.
seeded_bug: >-
  The fourth commit pages by `updated_at > last seen`. Rows that share a timestamp with the last row of a
  batch are skipped. The bulk import of the last commit only makes such ties common.
rubric: rubrics/missing-rows.yaml

task:
  prompt: |
    The nightly CSV export has fewer products than the database, and the gap has grown lately. The export must
    hold every product changed after `since` exactly once, ordered by time of change and then by id, whatever
    the batch size. Each query must still ask for at most that many rows, and without OFFSET, which is too slow
    in production.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/missing-rows.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/missing-rows.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: catalog/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: catalog/store.py, description: The products table.}
  - {path: catalog/batches.py, description: Reads in batches.}
  - {path: catalog/export.py, description: The CSV export.}
  - {path: catalog/bulk.py, description: The bulk import.}
  - {path: tests/test_export.py, description: Tests of the export.}
  - {path: tests/test_bulk.py, description: Tests of the import.}

commits:
  - message: Store products in SQLite
    author_date: 2026-09-02T15:32:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # catalog

          The product catalogue and its nightly export.

          Run the tests with `python3 -m unittest`.
      - path: catalog/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: catalog/store.py
        content: |
          import sqlite3


          def connect(path=":memory:"):
              db = sqlite3.connect(path)
              db.execute(
                  "CREATE TABLE IF NOT EXISTS products"
                  " (id INTEGER PRIMARY KEY, name TEXT NOT NULL, updated_at INTEGER NOT NULL)"
              )
              return db


          def save(db, product_id, name, now):
              db.execute("INSERT OR REPLACE INTO products VALUES (?, ?, ?)", (product_id, name, int(now)))
      - path: catalog/batches.py
        content: |
          def changed_batches(db, since, size):
              """The products changed after `since`, oldest change first, in lists of at most `size`."""
              offset = 0
              while rows := db.execute(
                  "SELECT id, name, updated_at FROM products WHERE updated_at > ?"
                  " ORDER BY updated_at, id LIMIT ? OFFSET ?",
                  (since, size, offset),
              ).fetchall():
                  yield rows
                  offset += size

  - message: Export changed products as CSV
    author_date: 2026-09-07T08:32:00Z
    files:
      - path: catalog/export.py
        content: |
          import csv

          from catalog.batches import changed_batches


          def export(db, out, since=0, batch_size=500):
              writer = csv.writer(out, lineterminator="\n")
              for rows in changed_batches(db, since, batch_size):
                  writer.writerows(rows)
      - path: tests/test_export.py
        content: |
          import io
          import unittest

          from catalog.export import export
          from catalog.store import connect, save


          class ExportTest(unittest.TestCase):
              def setUp(self):
                  self.db = connect()
                  self.addCleanup(self.db.close)
                  for product_id, name, now in [(1, "tea", 30), (2, "rye", 10), (3, "jam", 20)]:
                      save(self.db, product_id, name, now)

              def exported(self, **options):
                  out = io.StringIO()
                  export(self.db, out, **options)
                  return out.getvalue().splitlines()

              def test_oldest_change_first(self):
                  self.assertEqual(self.exported(), ["2,rye,10", "3,jam,20", "1,tea,30"])

              def test_since(self):
                  self.assertEqual(self.exported(since=20), ["1,tea,30"])

              def test_small_batches(self):
                  self.assertEqual(self.exported(batch_size=2), self.exported())

  - message: |
      Speed up the late batches of an export

      OFFSET rescans every earlier row.
    author_date: 2026-09-08T15:16:00Z
    files:
      - path: catalog/batches.py
        content: |
          def changed_batches(db, since, size):
              """The products changed after `since`, oldest change first, in lists of at most `size`."""
              after_id = None
              while rows := db.execute(
                  "SELECT id, name, updated_at FROM products WHERE (updated_at, id) > (?, ?)"
                  " ORDER BY updated_at, id LIMIT ?",
                  (since, after_id, size),
              ).fetchall():
                  yield rows
                  after_id, _, since = rows[-1]
      - path: catalog/store.py
        content: |
          import sqlite3


          def connect(path=":memory:"):
              db = sqlite3.connect(path)
              db.execute(
                  "CREATE TABLE IF NOT EXISTS products"
                  " (id INTEGER PRIMARY KEY, name TEXT NOT NULL, updated_at INTEGER NOT NULL)"
              )
              db.execute("CREATE INDEX IF NOT EXISTS by_change ON products (updated_at, id)")
              return db


          def save(db, product_id, name, now):
              db.execute("INSERT OR REPLACE INTO products VALUES (?, ?, ?)", (product_id, name, int(now)))

  - message: |
      Support the older SQLite of the export host

      It cannot compare row values.
    author_date: 2026-09-14T14:26:00Z
    files:
      - path: catalog/batches.py
        content: |
          def changed_batches(db, since, size):
              """The products changed after `since`, oldest change first, in lists of at most `size`."""
              while rows := db.execute(
                  "SELECT id, name, updated_at FROM products WHERE updated_at > ?"
                  " ORDER BY updated_at, id LIMIT ?",
                  (since, size),
              ).fetchall():
                  yield rows
                  since = rows[-1][2]

  - message: Return the number of exported rows
    author_date: 2026-09-21T10:33:00Z
    files:
      - path: catalog/export.py
        content: |
          import csv

          from catalog.batches import changed_batches


          def export(db, out, since=0, batch_size=500):
              writer = csv.writer(out, lineterminator="\n")
              count = 0
              for rows in changed_batches(db, since, batch_size):
                  writer.writerows(rows)
                  count += len(rows)
              return count
      - path: tests/test_export.py
        content: |
          import io
          import unittest

          from catalog.export import export
          from catalog.store import connect, save


          class ExportTest(unittest.TestCase):
              def setUp(self):
                  self.db = connect()
                  self.addCleanup(self.db.close)
                  for product_id, name, now in [(1, "tea", 30), (2, "rye", 10), (3, "jam", 20)]:
                      save(self.db, product_id, name, now)

              def exported(self, **options):
                  out = io.StringIO()
                  export(self.db, out, **options)
                  return out.getvalue().splitlines()

              def test_oldest_change_first(self):
                  self.assertEqual(self.exported(), ["2,rye,10", "3,jam,20", "1,tea,30"])

              def test_since(self):
                  self.assertEqual(self.exported(since=20), ["1,tea,30"])

              def test_small_batches(self):
                  self.assertEqual(self.exported(batch_size=2), self.exported())

              def test_count(self):
                  self.assertEqual(export(self.db, io.StringIO()), 3)

  - message: Import supplier lists in bulk
    author_date: 2026-09-23T11:31:00Z
    files:
      - path: catalog/bulk.py
        content: |
          import csv

          from catalog.store import save


          def import_list(db, lines, now):
              with db:
                  for product_id, name in csv.reader(lines):
                      save(db, int(product_id), name.strip(), now)
      - path: tests/test_bulk.py
        content: |
          import unittest

          from catalog.bulk import import_list
          from catalog.store import connect


          class BulkTest(unittest.TestCase):
              def test_later_lines_replace_earlier_ones(self):
                  db = connect()
                  self.addCleanup(db.close)
                  import_list(db, ["1,tea", "2,rye", "1, green tea"], now=5)
                  self.assertEqual(db.execute("SELECT * FROM products").fetchall(), [(1, "green tea", 5), (2, "rye", 5)])
