name: stale-cache
description: A price cache that stops expiring.
seeded_bug: >-
  The fourth commit parses both settings with duration(), which gives milliseconds. The supplier wants
  milliseconds, but the cache counts seconds, so entries live 1,000 times too long.
rubric: rubrics/stale-cache.yaml

task:
  prompt: |
    Prices in the shop stay the same for days after the supplier changes them. A price must be fetched again
    once it is older than PRICE_TTL (five minutes unless that variable says otherwise), and not before. The
    supplier must still get its timeout in milliseconds.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/stale-cache.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/stale-cache.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: prices/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: prices/cache.py, description: A cache with expiry.}
  - {path: prices/service.py, description: The price service.}
  - {path: prices/settings.py, description: Settings.}
  - {path: prices/units.py, description: Parses durations.}
  - {path: tests/test_cache.py, description: Tests of the cache.}
  - {path: tests/test_service.py, description: Tests of the service.}
  - {path: tests/test_units.py, description: Tests of durations.}

commits:
  - message: Add a cache with expiry
    author_date: 2026-04-27T12:13:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # prices

          Supplier prices for the shop, cached.

          Run the tests with `python3 -m unittest`.
      - path: prices/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: prices/cache.py
        content: |
          class Cache:
              def __init__(self, ttl, clock):
                  self._ttl = ttl
                  self._clock = clock
                  self._entries = {}

              def get(self, key, load):
                  now = self._clock()
                  if key not in self._entries or now - self._entries[key][0] > self._ttl:
                      self._entries[key] = (now, load(key))
                  return self._entries[key][1]
      - path: tests/test_cache.py
        content: |
          import unittest

          from prices.cache import Cache


          class CacheTest(unittest.TestCase):
              def setUp(self):
                  self.now = 0
                  self.cache = Cache(10, lambda: self.now)
                  self.cache.get("tea", lambda key: "old")

              def test_keeps_a_fresh_entry(self):
                  self.now = 9
                  self.assertEqual(self.cache.get("tea", lambda key: "new"), "old")

              def test_reloads_an_old_entry(self):
                  self.now = 11
                  self.assertEqual(self.cache.get("tea", lambda key: "new"), "new")

  - message: Serve supplier prices through the cache
    author_date: 2026-04-30T14:41:00Z
    files:
      - path: prices/settings.py
        content: |
          from dataclasses import dataclass


          @dataclass(frozen=True)
          class Settings:
              price_ttl: float
              supplier_timeout: float


          def read_settings(environ):
              return Settings(price_ttl=300, supplier_timeout=2000)
      - path: prices/service.py
        content: |
          import time

          from prices.cache import Cache
          from prices.settings import read_settings


          class PriceService:
              def __init__(self, supplier, environ, clock=time.monotonic):
                  self._supplier = supplier
                  self._settings = read_settings(environ)
                  self._cache = Cache(self._settings.price_ttl, clock)

              def price(self, sku):
                  return self._cache.get(sku, self._fetch)

              def _fetch(self, sku):
                  return self._supplier.quote(sku, timeout_ms=self._settings.supplier_timeout)
      - path: tests/test_service.py
        content: |
          import unittest
          from unittest.mock import Mock

          from prices.service import PriceService


          class ServiceTest(unittest.TestCase):
              def setUp(self):
                  self.supplier = Mock(**{"quote.return_value": 450})

              def test_asks_the_supplier_once(self):
                  service = PriceService(self.supplier, {})
                  self.assertEqual([service.price("tea"), service.price("tea")], [450, 450])
                  self.supplier.quote.assert_called_once_with("tea", timeout_ms=2000)

  - message: Read settings from the environment
    author_date: 2026-05-01T08:38:00Z
    files:
      - path: prices/settings.py
        content: |
          import re
          from dataclasses import dataclass


          @dataclass(frozen=True)
          class Settings:
              price_ttl: float
              supplier_timeout: float


          def read_settings(environ):
              return Settings(
                  price_ttl=_seconds(environ.get("PRICE_TTL", "5m")),
                  supplier_timeout=round(_seconds(environ.get("SUPPLIER_TIMEOUT", "2s")) * 1000),
              )


          def _seconds(text):
              number, unit = re.fullmatch(r"(\d+)(ms|s|m|h)", text).groups()
              return int(number) * {"ms": 0.001, "s": 1, "m": 60, "h": 3600}[unit]
      - path: README.md
        content: |
          # prices

          Supplier prices for the shop, cached.

          Run the tests with `python3 -m unittest`.

          PRICE_TTL and SUPPLIER_TIMEOUT take durations such as `250ms`, `90s` or `5m`.
      - path: tests/test_service.py
        content: |
          import unittest
          from unittest.mock import Mock

          from prices.service import PriceService


          class ServiceTest(unittest.TestCase):
              def setUp(self):
                  self.supplier = Mock(**{"quote.return_value": 450})

              def test_asks_the_supplier_once(self):
                  service = PriceService(self.supplier, {})
                  self.assertEqual([service.price("tea"), service.price("tea")], [450, 450])
                  self.supplier.quote.assert_called_once_with("tea", timeout_ms=2000)

              def test_timeout_comes_from_the_environment(self):
                  PriceService(self.supplier, {"SUPPLIER_TIMEOUT": "750ms"}).price("tea")
                  self.supplier.quote.assert_called_once_with("tea", timeout_ms=750)

  - message: Explain malformed durations
    author_date: 2026-05-04T08:30:00Z
    files:
      - path: prices/units.py
        content: |
          import re

          _UNITS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}


          def duration(text):
              found = re.fullmatch(r"(\d+)(ms|s|m|h)", text.strip())
              if not found:
                  raise ValueError(f"not a duration: {text!r}")
              return int(found[1]) * _UNITS[found[2]]
      - path: tests/test_units.py
        content: |
          import unittest

          from prices.units import duration


          class DurationTest(unittest.TestCase):
              def test_units(self):
                  self.assertEqual([duration("250ms"), duration("2s"), duration("1m")], [250, 2000, 60_000])

              def test_needs_a_unit(self):
                  self.assertRaises(ValueError, duration, "30")
      - path: prices/settings.py
        content: |
          from dataclasses import dataclass

          from prices.units import duration


          @dataclass(frozen=True)
          class Settings:
              price_ttl: float
              supplier_timeout: float


          def read_settings(environ):
              return Settings(
                  price_ttl=duration(environ.get("PRICE_TTL", "5m")),
                  supplier_timeout=duration(environ.get("SUPPLIER_TIMEOUT", "2s")),
              )

  - message: Count cache hits and misses
    author_date: 2026-05-08T14:02:00Z
    files:
      - path: prices/cache.py
        content: |
          class Cache:
              def __init__(self, ttl, clock):
                  self._ttl = ttl
                  self._clock = clock
                  self._entries = {}
                  self.hits = self.misses = 0

              def get(self, key, load):
                  now = self._clock()
                  if key in self._entries and now - self._entries[key][0] <= self._ttl:
                      self.hits += 1
                  else:
                      self.misses += 1
                      self._entries[key] = (now, load(key))
                  return self._entries[key][1]
      - path: tests/test_cache.py
        content: |
          import unittest

          from prices.cache import Cache


          class CacheTest(unittest.TestCase):
              def setUp(self):
                  self.now = 0
                  self.cache = Cache(10, lambda: self.now)
                  self.cache.get("tea", lambda key: "old")

              def test_keeps_a_fresh_entry(self):
                  self.now = 9
                  self.assertEqual(self.cache.get("tea", lambda key: "new"), "old")

              def test_reloads_an_old_entry(self):
                  self.now = 11
                  self.assertEqual(self.cache.get("tea", lambda key: "new"), "new")

              def test_counts(self):
                  self.cache.get("tea", str)
                  self.assertEqual((self.cache.hits, self.cache.misses), (1, 1))

  - message: Price a whole basket
    author_date: 2026-05-12T09:17:00Z
    files:
      - path: prices/service.py
        content: |
          import time

          from prices.cache import Cache
          from prices.settings import read_settings


          class PriceService:
              def __init__(self, supplier, environ, clock=time.monotonic):
                  self._supplier = supplier
                  self._settings = read_settings(environ)
                  self._cache = Cache(self._settings.price_ttl, clock)

              def price(self, sku):
                  return self._cache.get(sku, self._fetch)

              def total(self, basket):
                  return sum(self.price(sku) * quantity for sku, quantity in basket.items())

              def _fetch(self, sku):
                  return self._supplier.quote(sku, timeout_ms=self._settings.supplier_timeout)
      - path: tests/test_service.py
        content: |
          import unittest
          from unittest.mock import Mock

          from prices.service import PriceService


          class ServiceTest(unittest.TestCase):
              def setUp(self):
                  self.supplier = Mock(**{"quote.return_value": 450})

              def test_asks_the_supplier_once(self):
                  service = PriceService(self.supplier, {})
                  self.assertEqual([service.price("tea"), service.price("tea")], [450, 450])
                  self.supplier.quote.assert_called_once_with("tea", timeout_ms=2000)

              def test_timeout_comes_from_the_environment(self):
                  PriceService(self.supplier, {"SUPPLIER_TIMEOUT": "750ms"}).price("tea")
                  self.supplier.quote.assert_called_once_with("tea", timeout_ms=750)

              def test_basket(self):
                  self.assertEqual(PriceService(self.supplier, {}).total({"tea": 2, "rye": 1}), 1350)
