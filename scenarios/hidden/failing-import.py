import subprocess
import sys
import unittest


class AcceptanceTest(unittest.TestCase):
    def run_python(self, source):
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_each_module_can_be_imported_first(self):
        for module in ("money", "customers", "invoices", "reminders"):
            self.run_python(f"import billing.{module}")

    def test_names_stay_where_they_were(self):
        self.run_python("from billing.customers import TAX_PERCENT, Customer")
        self.run_python("from billing.invoices import Invoice, unpaid")

    def test_credit_limit(self):
        from billing.customers import Customer
        from billing.invoices import Invoice

        customer = Customer("Corner Bakery", "DE", credit_limit=2380)
        invoices = [Invoice(customer, 1000), Invoice(customer, 5000, paid=True)]
        self.assertEqual(customer.balance(invoices), 1190)
        self.assertTrue(customer.can_order(invoices, 1000))
        self.assertFalse(customer.can_order(invoices, 1001))
