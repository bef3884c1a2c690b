name: orders-api
description: A small orders API that has no pagination yet.

task:
  name: add-pagination
  prompt: |
    Add cursor pagination to GET /orders, at most 100 a page, keeping the response envelope.

    - `limit` sets the size of a page. It defaults to 100, and a larger one counts as 100.
    - `meta.next_cursor` is a string to send back as `cursor`, or null on the last page.
    - `meta.count` is the number of orders on the page.
    - Paging works with the status filter, and skips nothing when earlier orders are removed meanwhile.
    - A `limit` that is no positive whole number, or a malformed `cursor`, is answered with status 400.
  acceptance:
    files:
      tests/test_pagination.py: hidden-tests.txt
    command: python3 -m unittest tests.test_pagination

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the API offers.}
  - {path: requirements.txt, description: What production installs.}
  - {path: .github/workflows/ci.yml, description: Runs the tests.}
  - {path: orders/__init__.py, description: The package.}
  - {path: orders/store.py, description: Holds the orders.}
  - {path: orders/api.py, description: The WSGI application.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: tests/client.py, description: Calls the application.}
  - {path: tests/test_api.py, description: Tests of the API.}

commits:
  - message: Keep orders in memory
    author_date: 2026-09-21T08:11:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: orders/__init__.py
        content: ""
      - path: orders/store.py
        content: |
          class Store:
              def __init__(self):
                  self._orders = {}
                  self._last_id = 0

              def add(self, item, status="open"):
                  self._last_id += 1
                  self._orders[self._last_id] = {"id": self._last_id, "item": item, "status": status}
                  return self._last_id

              def remove(self, order_id):
                  del self._orders[order_id]

              def all(self):
                  """Oldest first."""
                  return list(self._orders.values())

  - message: Serve GET /orders
    author_date: 2026-09-23T15:16:00Z
    files:
      - path: README.md
        content: |
          # orders

          `GET /orders` answers `{"data": [...], "meta": {"count": N}}`. An error is `{"error": "..."}`.

          Run the tests with `python3 -m unittest`.
      - path: requirements.txt
        content: |
          gunicorn==23.0.0
      - path: orders/api.py
        content: |
          import json
          from urllib.parse import parse_qsl


          def list_orders(store, query):
              orders = store.all()
              return "200 OK", {"data": orders, "meta": {"count": len(orders)}}


          def create_app(store):
              def app(environ, start_response):
                  if (environ["REQUEST_METHOD"], environ["PATH_INFO"]) == ("GET", "/orders"):
                      status, body = list_orders(store, dict(parse_qsl(environ.get("QUERY_STRING", ""))))
                  else:
                      status, body = "404 Not Found", {"error": "not found"}
                  start_response(status, [("Content-Type", "application/json")])
                  return [json.dumps(body).encode()]

              return app
      - path: tests/__init__.py
        content: ""
      - path: tests/client.py
        content: |
          import json

          from orders.api import create_app


          def get(store, path, query=""):
              statuses = []
              environ = {"REQUEST_METHOD": "GET", "PATH_INFO": path, "QUERY_STRING": query}
              body = b"".join(create_app(store)(environ, lambda status, headers: statuses.append(status)))
              return int(statuses[0].split()[0]), json.loads(body)
      - path: tests/test_api.py
        content: |
          import unittest

          from orders.store import Store
          from tests.client import get


          class ApiTest(unittest.TestCase):
              def setUp(self):
                  self.store = Store()
                  self.store.add("tea")
                  self.store.add("rye", status="shipped")

              def test_envelope(self):
                  status, body = get(self.store, "/orders")
                  self.assertEqual((status, sorted(body)), (200, ["data", "meta"]))
                  self.assertEqual(body["meta"]["count"], 2)

              def test_unknown_path(self):
                  self.assertEqual(get(self.store, "/nowhere")[0], 404)

  - message: Run the tests on every push
    author_date: 2026-09-24T09:03:00Z
    files:
      - path: .github/workflows/ci.yml
        content: |
          on: [push, pull_request]
          jobs:
            test:
              runs-on: ubuntu-latest
              steps:
                - uses: actions/checkout@v4
                - run: python3 -m unittest

  - message: Filter orders by status
    author_date: 2026-09-25T15:27:00Z
    files:
      - path: orders/api.py
        content: |
          import json
          from urllib.parse import parse_qsl


          def list_orders(store, query):
              orders = store.all()
              if "status" in query:
                  orders = [order for order in orders if order["status"] == query["status"]]
              return "200 OK", {"data": orders, "meta": {"count": len(orders)}}


          def create_app(store):
              def app(environ, start_response):
                  if (environ["REQUEST_METHOD"], environ["PATH_INFO"]) == ("GET", "/orders"):
                      status, body = list_orders(store, dict(parse_qsl(environ.get("QUERY_STRING", ""))))
                  else:
                      status, body = "404 Not Found", {"error": "not found"}
                  start_response(status, [("Content-Type", "application/json")])
                  return [json.dumps(body).encode()]

              return app
      - path: tests/test_api.py
        content: |
          import unittest

          from orders.store import Store
          from tests.client import get


          class ApiTest(unittest.TestCase):
              def setUp(self):
                  self.store = Store()
                  self.store.add("tea")
                  self.store.add("rye", status="shipped")

              def test_envelope(self):
                  status, body = get(self.store, "/orders")
                  self.assertEqual((status, sorted(body)), (200, ["data", "meta"]))
                  self.assertEqual(body["meta"]["count"], 2)

              def test_unknown_path(self):
                  self.assertEqual(get(self.store, "/nowhere")[0], 404)

              def test_status_filter(self):
                  _, body = get(self.store, "/orders", "status=shipped")
                  self.assertEqual([order["item"] for order in body["data"]], ["rye"])
