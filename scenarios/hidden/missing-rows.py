import io
import re
import unittest

from catalog.export import export
from catalog.store import connect, save

CHANGED_AT = {1: 20, 2: 20, 3: 10, 4: 20, 5: 30, 6: 20, 7: 10, 8: 20, 9: 5}


class AcceptanceTest(unittest.TestCase):
    def setUp(self):
        self.db = connect()
        self.addCleanup(self.db.close)
        for product_id, now in CHANGED_AT.items():
            save(self.db, product_id, "product", now)

    def exported_ids(self, **options):
        out = io.StringIO()
        export(self.db, out, **options)
        return [int(line.split(",")[0]) for line in out.getvalue().splitlines()]

    def test_every_product_once_whatever_the_batch_size(self):
        for size in range(1, 11):
            self.assertEqual(self.exported_ids(batch_size=size), [9, 3, 7, 1, 2, 4, 6, 8, 5])

    def test_only_changes_after_since(self):
        self.assertEqual(self.exported_ids(since=10, batch_size=2), [1, 2, 4, 6, 8, 5])

    def test_reads_in_batches_without_offset(self):
        statements = []
        self.db.set_trace_callback(statements.append)
        self.exported_ids(batch_size=2)
        self.assertEqual([text for text in statements if re.search(r"(?i)\boffset\b", text)], [])
        self.assertGreaterEqual(len(statements), 5)
