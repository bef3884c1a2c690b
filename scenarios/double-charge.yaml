name: double-charge
description: Customers who are charged twice for one order.
seeded_bug: >-
  The fifth commit moves retrying into a decorator around the whole of _transfer(), so each try makes a new
  idempotency key. When the gateway takes the money and its answer is lost, the retry is a second payment.
rubric: rubrics/double-charge.yaml

task:
  prompt: |
    A few customers a week are charged two or three times for one order, always around the payment gateway's
    slow spells. One checkout must take the money once, even if answers from the gateway are lost, and must
    still try three times before it gives up. A customer who checks out twice on purpose pays twice, and the
    same holds for refunds.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/double-charge.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/double-charge.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: checkout/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: checkout/gateway.py, description: The gateway and a stand-in for it.}
  - {path: checkout/payments.py, description: Charges and refunds.}
  - {path: checkout/retry.py, description: Retries.}
  - {path: checkout/orders.py, description: Checks out an order.}
  - {path: tests/test_payments.py, description: Tests of payments.}
  - {path: tests/test_orders.py, description: Tests of orders.}

commits:
  - message: Add a stand-in for the payment gateway
    author_date: 2026-01-23T09:30:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # checkout

          Takes payment for orders.

          Run the tests with `python3 -m unittest`.
      - path: checkout/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: checkout/gateway.py
        content: |
          class GatewayTimeout(Exception):
              """No answer came. The request may or may not have been carried out."""


          class LocalGateway:
              """Behaves like the real gateway, for development. A repeated key gets the first answer again."""

              def __init__(self):
                  self.transfers = []
                  self._answers = {}

              def submit(self, key, card, cents):
                  if key not in self._answers:
                      self.transfers.append((card, cents))
                      self._answers[key] = f"receipt-{len(self.transfers)}"
                  return self._answers[key]

  - message: Charge cards, and retry on timeouts
    author_date: 2026-01-28T08:45:00Z
    files:
      - path: checkout/payments.py
        content: |
          import uuid

          from checkout.gateway import GatewayTimeout

          TRIES = 3


          def charge(gateway, card, cents):
              key = uuid.uuid4().hex
              for tries_left in reversed(range(TRIES)):
                  try:
                      return gateway.submit(key, card, cents)
                  except GatewayTimeout:
                      if not tries_left:
                          raise
      - path: tests/test_payments.py
        content: |
          import unittest
          from unittest.mock import Mock

          from checkout import payments
          from checkout.gateway import GatewayTimeout, LocalGateway


          class PaymentsTest(unittest.TestCase):
              def test_charge(self):
                  gateway = LocalGateway()
                  self.assertEqual(payments.charge(gateway, "card-1", 500), "receipt-1")
                  self.assertEqual(gateway.transfers, [("card-1", 500)])

              def test_retries_after_a_timeout(self):
                  gateway = Mock(**{"submit.side_effect": [GatewayTimeout, "receipt-1"]})
                  self.assertEqual(payments.charge(gateway, "card-1", 500), "receipt-1")

  - message: Check out a basket
    author_date: 2026-01-29T13:15:00Z
    files:
      - path: checkout/orders.py
        content: |
          from checkout.payments import charge

          SHIPPING = 490


          def check_out(gateway, card, prices):
              total = sum(prices) + SHIPPING
              return {"total": total, "receipt": charge(gateway, card, total)}
      - path: tests/test_orders.py
        content: |
          import unittest

          from checkout.gateway import LocalGateway
          from checkout.orders import check_out


          class OrdersTest(unittest.TestCase):
              def test_adds_shipping(self):
                  self.assertEqual(check_out(LocalGateway(), "card-1", [300, 200])["total"], 990)

  - message: Add refunds
    author_date: 2026-02-02T17:21:00Z
    files:
      - path: checkout/payments.py
        content: |
          import uuid

          from checkout.gateway import GatewayTimeout

          TRIES = 3


          def charge(gateway, card, cents):
              return _transfer(gateway, card, cents)


          def refund(gateway, card, cents):
              return _transfer(gateway, card, -cents)


          def _transfer(gateway, card, cents):
              key = uuid.uuid4().hex
              for tries_left in reversed(range(TRIES)):
                  try:
                      return gateway.submit(key, card, cents)
                  except GatewayTimeout:
                      if not tries_left:
                          raise
      - path: tests/test_payments.py
        content: |
          import unittest
          from unittest.mock import Mock

          from checkout import payments
          from checkout.gateway import GatewayTimeout, LocalGateway


          class PaymentsTest(unittest.TestCase):
              def test_charge(self):
                  gateway = LocalGateway()
                  self.assertEqual(payments.charge(gateway, "card-1", 500), "receipt-1")
                  self.assertEqual(gateway.transfers, [("card-1", 500)])

              def test_retries_after_a_timeout(self):
                  gateway = Mock(**{"submit.side_effect": [GatewayTimeout, "receipt-1"]})
                  self.assertEqual(payments.charge(gateway, "card-1", 500), "receipt-1")

              def test_refund(self):
                  gateway = LocalGateway()
                  payments.refund(gateway, "card-1", 500)
                  self.assertEqual(gateway.transfers, [("card-1", -500)])

  - message: Make the retry loop reusable
    author_date: 2026-02-03T14:09:00Z
    files:
      - path: checkout/retry.py
        content: |
          import functools


          def retrying(error, tries=3):
              def decorate(function):
                  @functools.wraps(function)
                  def wrapper(*args, **kwargs):
                      for tries_left in reversed(range(tries)):
                          try:
                              return function(*args, **kwargs)
                          except error:
                              if not tries_left:
                                  raise

                  return wrapper

              return decorate
      - path: checkout/payments.py
        content: |
          import uuid

          from checkout.gateway import GatewayTimeout
          from checkout.retry import retrying


          def charge(gateway, card, cents):
              return _transfer(gateway, card, cents)


          def refund(gateway, card, cents):
              return _transfer(gateway, card, -cents)


          @retrying(GatewayTimeout)
          def _transfer(gateway, card, cents):
              return gateway.submit(uuid.uuid4().hex, card, cents)

  - message: Log each retry
    author_date: 2026-02-09T17:44:00Z
    files:
      - path: checkout/retry.py
        content: |
          import functools
          import logging

          log = logging.getLogger(__name__)


          def retrying(error, tries=3):
              def decorate(function):
                  @functools.wraps(function)
                  def wrapper(*args, **kwargs):
                      for tries_left in reversed(range(tries)):
                          try:
                              return function(*args, **kwargs)
                          except error:
                              if not tries_left:
                                  raise
                              log.info("%s failed; %d tries left", function.__name__, tries_left)

                  return wrapper

              return decorate

  - message: Ship large orders for free
    author_date: 2026-02-13T11:58:00Z
    files:
      - path: checkout/orders.py
        content: |
          from checkout.payments import charge

          SHIPPING = 490
          FREE_SHIPPING_FROM = 5000


          def check_out(gateway, card, prices):
              total = sum(prices)
              if total < FREE_SHIPPING_FROM:
                  total += SHIPPING
              return {"total": total, "receipt": charge(gateway, card, total)}
      - path: tests/test_orders.py
        content: |
          import unittest

          from checkout.gateway import LocalGateway
          from checkout.orders import check_out


          class OrdersTest(unittest.TestCase):
              def test_adds_shipping(self):
                  self.assertEqual(check_out(LocalGateway(), "card-1", [300, 200])["total"], 990)

              def test_free_shipping(self):
                  self.assertEqual(check_out(LocalGateway(), "card-1", [5000])["total"], 5000)
