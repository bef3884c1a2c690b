import unittest
from unittest.mock import Mock

from prices.service import PriceService


class AcceptanceTest(unittest.TestCase):
    def prices_at(self, seconds, environ):
        self.supplier = Mock(**{"quote.side_effect": [100, 200, 300]})
        service = PriceService(self.supplier, environ, clock=lambda: self.now)
        prices = []
        for second in seconds:
            self.now = 5000 + second
            prices.append(service.price("tea"))
        return prices

    def test_five_minutes_by_default(self):
        self.assertEqual(self.prices_at([0, 299, 301, 600, 602], {}), [100, 100, 200, 200, 300])

    def test_configured_lifetime(self):
        self.assertEqual(self.prices_at([0, 3599, 3601], {"PRICE_TTL": "1h"}), [100, 100, 200])

    def test_lifetime_that_is_no_whole_second(self):
        self.assertEqual(self.prices_at([0, 1.25, 1.75], {"PRICE_TTL": "1500ms"}), [100, 100, 200])

    def test_timeout_stays_in_milliseconds(self):
        self.prices_at([0], {"SUPPLIER_TIMEOUT": "3s"})
        self.supplier.quote.assert_called_once_with("tea", timeout_ms=3000)
