name: failing-import
description: An invoicing package that can no longer be imported.
seeded_bug: >-
  The last commit makes customers.py import invoices.py, which already imports customers.py. Whichever is
  imported first fails on a name in the half-initialised other.
rubric: rubrics/failing-import.yaml

task:
  prompt: |
    The billing service fails at start-up with an ImportError. Every module of the `billing` package must be
    importable, in any order, and everything that the modules define must stay where it is and keep working,
    including `Customer.balance` and `Customer.can_order`.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/failing-import.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/failing-import.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: billing/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: billing/money.py, description: Amounts in cents.}
  - {path: billing/customers.py, description: Customers.}
  - {path: billing/invoices.py, description: Invoices.}
  - {path: billing/reminders.py, description: Reminder letters.}
  - {path: tests/test_money.py, description: Tests of amounts.}
  - {path: tests/test_invoices.py, description: Tests of invoices.}
  - {path: tests/test_reminders.py, description: Tests of reminders.}

commits:
  - message: Add amounts in cents
    author_date: 2026-02-16T17:56:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # billing

          Customers, their invoices and reminders. Amounts are whole cents.

          Run the tests with `python3 -m unittest`.
      - path: billing/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: billing/money.py
        content: |
          """Amounts are whole cents."""


          def with_tax(cents, percent):
              return cents + (cents * percent + 50) // 100


          def format_cents(cents):
              sign = "-" if cents < 0 else ""
              return f"{sign}{abs(cents) // 100}.{abs(cents) % 100:02d}"
      - path: tests/test_money.py
        content: |
          import unittest

          from billing.money import format_cents, with_tax


          class MoneyTest(unittest.TestCase):
              def test_tax_rounds_half_up(self):
                  self.assertEqual(with_tax(250, 19), 298)

              def test_format(self):
                  self.assertEqual(format_cents(1205), "12.05")

              def test_format_negative(self):
                  self.assertEqual(format_cents(-5), "-0.05")

  - message: Add customers and their invoices
    author_date: 2026-02-18T16:59:00Z
    files:
      - path: billing/customers.py
        content: |
          from dataclasses import dataclass

          TAX_PERCENT = {"DE": 19, "FR": 20}


          @dataclass(frozen=True)
          class Customer:
              name: str
              country: str
      - path: billing/invoices.py
        content: |
          from dataclasses import dataclass

          from billing.customers import TAX_PERCENT, Customer
          from billing.money import with_tax


          @dataclass
          class Invoice:
              customer: Customer
              net: int

              @property
              def total(self):
                  return with_tax(self.net, TAX_PERCENT.get(self.customer.country, 0))
      - path: tests/test_invoices.py
        content: |
          import unittest

          from billing.customers import Customer
          from billing.invoices import Invoice

          BAKERY = Customer("Corner Bakery", "DE")


          class InvoiceTest(unittest.TestCase):
              def test_total_includes_tax(self):
                  self.assertEqual(Invoice(BAKERY, 1000).total, 1190)

              def test_no_tax_abroad(self):
                  self.assertEqual(Invoice(Customer("Harbour Cafe", "NZ"), 1000).total, 1000)

  - message: Track which invoices are paid
    author_date: 2026-02-24T09:11:00Z
    files:
      - path: billing/invoices.py
        content: |
          from dataclasses import dataclass

          from billing.customers import TAX_PERCENT, Customer
          from billing.money import with_tax


          @dataclass
          class Invoice:
              customer: Customer
              net: int
              paid: bool = False

              @property
              def total(self):
                  return with_tax(self.net, TAX_PERCENT.get(self.customer.country, 0))


          def unpaid(invoices, customer):
              return [invoice for invoice in invoices if invoice.customer == customer and not invoice.paid]
      - path: tests/test_invoices.py
        content: |
          import unittest

          from billing.customers import Customer
          from billing.invoices import Invoice, unpaid

          BAKERY = Customer("Corner Bakery", "DE")


          class InvoiceTest(unittest.TestCase):
              def test_total_includes_tax(self):
                  self.assertEqual(Invoice(BAKERY, 1000).total, 1190)

              def test_no_tax_abroad(self):
                  self.assertEqual(Invoice(Customer("Harbour Cafe", "NZ"), 1000).total, 1000)

              def test_unpaid(self):
                  invoices = [Invoice(BAKERY, 100, paid=True), Invoice(BAKERY, 200)]
                  self.assertEqual(unpaid(invoices, BAKERY), invoices[1:])

  - message: Write reminder letters
    author_date: 2026-02-27T14:27:00Z
    files:
      - path: billing/reminders.py
        content: |
          from billing.invoices import unpaid
          from billing.money import format_cents


          def reminder(invoices, customer):
              """The letter to send, or None if nothing is owed."""
              amounts = [format_cents(invoice.total) for invoice in unpaid(invoices, customer)]
              return f"Dear {customer.name}, please pay {' and '.join(amounts)}." if amounts else None
      - path: tests/test_reminders.py
        content: |
          import unittest

          from billing.customers import Customer
          from billing.invoices import Invoice
          from billing.reminders import reminder

          BAKERY = Customer("Corner Bakery", "DE")


          class ReminderTest(unittest.TestCase):
              def test_lists_what_is_owed(self):
                  self.assertEqual(reminder([Invoice(BAKERY, 1000)], BAKERY), "Dear Corner Bakery, please pay 11.90.")

              def test_nothing_owed(self):
                  self.assertIsNone(reminder([], BAKERY))

  - message: Stop orders above the credit limit
    author_date: 2026-03-05T08:02:00Z
    files:
      - path: billing/customers.py
        content: |
          from dataclasses import dataclass

          from billing.money import with_tax

          TAX_PERCENT = {"DE": 19, "FR": 20}


          @dataclass(frozen=True)
          class Customer:
              name: str
              country: str
              credit_limit: int = 50_000

              def balance(self, invoices):
                  """What this customer still owes, tax included."""
                  return sum(invoice.total for invoice in invoices if invoice.customer == self and not invoice.paid)

              def can_order(self, invoices, net):
                  return self.balance(invoices) + with_tax(net, TAX_PERCENT.get(self.country, 0)) <= self.credit_limit

  - message: Reuse the invoice rules in the credit check
    author_date: 2026-03-06T08:08:00Z
    files:
      - path: billing/customers.py
        content: |
          from dataclasses import dataclass

          from billing.invoices import Invoice, unpaid

          TAX_PERCENT = {"DE": 19, "FR": 20}


          @dataclass(frozen=True)
          class Customer:
              name: str
              country: str
              credit_limit: int = 50_000

              def balance(self, invoices):
                  """What this customer still owes, tax included."""
                  return sum(invoice.total for invoice in unpaid(invoices, self))

              def can_order(self, invoices, net):
                  return self.balance(invoices) + Invoice(self, net).total <= self.credit_limit
