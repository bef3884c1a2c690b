# The sample project of docs/guide.md: a checkout whose history holds five bug fixes.
name: shop

files:
  - path: .gitignore
  - path: README.md
  - path: shop/__init__.py
  - path: shop/cart.py
  - path: shop/coupons.py
  - path: shop/money.py
  - path: shop/shipping.py
  - path: shop/tax.py
  - path: tests/__init__.py
  - path: tests/test_cart.py
  - path: tests/test_checkout.py
  - path: tests/test_coupons.py
  - path: tests/test_money.py
  - path: tests/test_shipping.py
  - path: tests/test_tax.py

commits:
  - message: Start the shop
    author_date: 2026-03-02
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: shop/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: shop/cart.py
        content: |
          def total(lines):
              """Each line is a price in cents and a quantity."""
              return sum(price for price, quantity in lines)
      - path: shop/coupons.py
        content: |
          def discounted(cents, coupon):
              return cents - coupon
      - path: shop/money.py
        content: |
          def in_dollars(cents):
              return f"${cents // 100}.{cents % 100}"
      - path: shop/shipping.py
        content: |
          def shipping(cents):
              return 0 if cents > 5000 else 499
      - path: shop/tax.py
        content: |
          def tax(cents, percent):
              return cents * percent // 100
      - path: tests/test_checkout.py
        content: |
          import unittest

          from shop import cart, coupons, money, shipping, tax


          class Checkout(unittest.TestCase):
              def test_small_order(self):
                  cents = coupons.discounted(cart.total([(1200, 1)]), 200)
                  cents += tax.tax(cents, 10) + shipping.shipping(cents)
                  self.assertEqual(money.in_dollars(cents), "$15.99")

  - message: |
      Count quantities in the total

      A cart with three of one item costs the same as a cart with one. Every unit should be paid for.
    author_date: 2026-03-03
    files:
      - path: shop/cart.py
        content: |
          def total(lines):
              """Each line is a price in cents and a quantity."""
              return sum(price * quantity for price, quantity in lines)
      - path: tests/test_cart.py
        content: |
          import unittest

          from shop.cart import total


          class Total(unittest.TestCase):
              def test_three_of_one(self):
                  self.assertEqual(total([(200, 3)]), 600)

  - message: |
      Show cents as two digits

      A price of 1205 cents appears on the receipt as $12.5, which customers read as twelve fifty.
    author_date: 2026-03-04
    files:
      - path: shop/money.py
        content: |
          def in_dollars(cents):
              return f"${cents // 100}.{cents % 100:02}"
      - path: tests/test_money.py
        content: |
          import unittest

          from shop.money import in_dollars


          class InDollars(unittest.TestCase):
              def test_few_cents(self):
                  self.assertEqual(in_dollars(1205), "$12.05")

  - message: Describe the project
    author_date: 2026-03-05
    files:
      - path: README.md
        content: |
          A checkout. Run its tests with `python3 -m unittest`.

  - message: |
      Limit coupons to the price

      A coupon that is worth more than the order gives a negative price. Such an order should be free.
    author_date: 2026-03-06
    files:
      - path: shop/coupons.py
        content: |
          def discounted(cents, coupon):
              return max(0, cents - coupon)
      - path: tests/test_coupons.py
        content: |
          import unittest

          from shop.coupons import discounted


          class Discounted(unittest.TestCase):
              def test_large_coupon(self):
                  self.assertEqual(discounted(300, 500), 0)

  - message: |
      Ship free from fifty dollars

      We promise free shipping from fifty dollars, but an order of exactly that amount pays for it.
    author_date: 2026-03-07
    files:
      - path: shop/shipping.py
        content: |
          def shipping(cents):
              return 0 if cents >= 5000 else 499
      - path: tests/test_shipping.py
        content: |
          import unittest

          from shop.shipping import shipping


          class Shipping(unittest.TestCase):
              def test_exactly_fifty(self):
                  self.assertEqual(shipping(5000), 0)

  - message: |
      Round tax to the nearest cent

      Tax is always rounded down, so we collect too little. Half a cent or more should round up.
    author_date: 2026-03-08
    files:
      - path: shop/tax.py
        content: |
          def tax(cents, percent):
              return (cents * percent + 50) // 100
      - path: tests/test_tax.py
        content: |
          import unittest

          from shop.tax import tax


          class Tax(unittest.TestCase):
              def test_rounds_up(self):
                  self.assertEqual(tax(199, 10), 20)
