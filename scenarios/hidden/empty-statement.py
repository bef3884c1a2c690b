import unittest

from ledger.accounts import account_statement
from ledger.audit import AuditError
from ledger.reader import read_entries

LINES = ["2026-03-01;-450;Coffee\n", "2026-03-01;-50;Fee\n", "2026-03-02;2000;Refund\n"]


class AcceptanceTest(unittest.TestCase):
    def test_every_kind_of_account_gets_its_entries(self):
        for kind in ("personal", "business"):
            made = account_statement({"kind": kind, "opening": 1000}, iter(LINES))
            self.assertEqual([row[2] for row in made["rows"]], [550, 500, 2500])
            self.assertEqual(made["closing"], 2500)

    def test_audit_still_refuses_disorder(self):
        with self.assertRaises(AuditError):
            account_statement({"kind": "business", "opening": 0}, reversed(LINES))

    def test_reading_stays_lazy(self):
        lines = iter(LINES)
        next(iter(read_entries(lines)))
        self.assertEqual(list(lines), LINES[1:])
