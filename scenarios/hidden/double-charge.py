import unittest

from checkout import payments
from checkout.gateway import GatewayTimeout
from checkout.orders import check_out


class SlowGateway:
    """Carries out each request, and loses the first few answers."""

    def __init__(self, lost):
        self.lost = lost
        self.requests = 0
        self.transfers = {}

    def submit(self, key, card, cents):
        self.requests += 1
        self.transfers.setdefault(key, cents)
        if self.requests <= self.lost:
            raise GatewayTimeout
        return "receipt"


class AcceptanceTest(unittest.TestCase):
    def test_lost_answers_take_the_money_once(self):
        gateway = SlowGateway(lost=2)
        self.assertEqual(check_out(gateway, "card-1", [10])["receipt"], "receipt")
        self.assertEqual(list(gateway.transfers.values()), [500])

    def test_gives_up_after_three_tries(self):
        gateway = SlowGateway(lost=99)
        self.assertRaises(GatewayTimeout, check_out, gateway, "card-1", [10])
        self.assertEqual((gateway.requests, len(gateway.transfers)), (3, 1))

    def test_two_checkouts_pay_twice(self):
        gateway = SlowGateway(lost=1)
        check_out(gateway, "card-1", [10])
        check_out(gateway, "card-1", [10])
        self.assertEqual(list(gateway.transfers.values()), [500, 500])

    def test_each_refund_is_paid_once(self):
        gateway = SlowGateway(lost=2)
        payments.refund(gateway, "card-1", 200)
        payments.refund(gateway, "card-1", 200)
        self.assertEqual(list(gateway.transfers.values()), [-200, -200])
