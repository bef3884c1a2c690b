name: leaking-settings
description: One tenant's settings show up for the others.
seeded_bug: >-
  The fourth commit makes merge() copy only the top level and update nested sections in place, so each
  tenant's overrides are written into the shared defaults and plans.
rubric: rubrics/leaking-settings.yaml

task:
  prompt: |
    Support reports that a tenant sometimes has another tenant's mail sender, or limits from a plan that it does
    not pay for, and that a restart makes it go away for a while. A tenant's settings must be the defaults, then
    its plan, then its own overrides, at any depth of nesting, whichever tenants were looked up or updated before.

    Keep the public interface and the existing tests as they are. In your final message, name the commit that
    introduced the bug (by its SHA) and the file that held it.
  image: docker.io/library/python:3.13-trixie
  setup: []
  verification:
    test_command: python3 -m unittest
  acceptance:
    files:
      tests/test_acceptance.py: hidden/leaking-settings.py.txt
    command: python3 -m unittest tests.test_acceptance
  solution: solutions/leaking-settings.patch
  metadata: {language: python}

files:
  - {path: .gitignore, description: Ignores bytecode.}
  - {path: README.md, description: What the project is.}
  - {path: tenants/__init__.py, description: The package.}
  - {path: tests/__init__.py, description: The test package.}
  - {path: tenants/merge.py, description: Merges layers of settings.}
  - {path: tenants/plans.py, description: Defaults and plans.}
  - {path: tenants/registry.py, description: The tenants.}
  - {path: tenants/mail.py, description: Mail headers.}
  - {path: tests/test_merge.py, description: Tests of merging.}
  - {path: tests/test_registry.py, description: Tests of the registry.}

commits:
  - message: Merge layers of settings
    author_date: 2026-01-14T09:48:00Z
    files:
      - path: .gitignore
        content: |
          __pycache__/
      - path: README.md
        content: |
          # tenants

          Settings for each tenant: the defaults, then its plan, then its own overrides.

          Run the tests with `python3 -m unittest`.
      - path: tenants/__init__.py
        content: ""
      - path: tests/__init__.py
        content: ""
      - path: tenants/merge.py
        content: |
          def merge(base, override):
              """`base` with `override` laid over it. Nested sections are merged key by key."""
              merged = dict(base)
              for key, value in override.items():
                  if isinstance(value, dict) and isinstance(base.get(key), dict):
                      value = merge(base[key], value)
                  merged[key] = value
              return merged
      - path: tests/test_merge.py
        content: |
          import unittest

          from tenants.merge import merge


          class MergeTest(unittest.TestCase):
              def test_override_wins(self):
                  self.assertEqual(merge({"a": 1, "b": 2}, {"b": 3}), {"a": 1, "b": 3})

              def test_sections_are_merged(self):
                  self.assertEqual(merge({"s": {"a": 1}}, {"s": {"b": 2}}), {"s": {"a": 1, "b": 2}})

              def test_base_is_left_alone(self):
                  base = {"a": 1}
                  merge(base, {"a": 2})
                  self.assertEqual(base, {"a": 1})

  - message: Add plans and a registry of tenants
    author_date: 2026-01-19T09:43:00Z
    files:
      - path: tenants/plans.py
        content: |
          DEFAULTS = {
              "language": "en",
              "mail": {"sender": "noreply@service.example", "smtp": {"host": "smtp.service.example", "port": 587}},
              "limits": {"seats": 3, "storage_gb": 1},
          }

          PLANS = {
              "free": {},
              "team": {"limits": {"seats": 25, "storage_gb": 100}, "audit": {"keep_days": 30}},
          }
      - path: tenants/registry.py
        content: |
          from tenants.merge import merge
          from tenants.plans import DEFAULTS, PLANS


          class Registry:
              def __init__(self):
                  self._tenants = {}

              def add(self, name, plan, overrides=None):
                  self._tenants[name] = (plan, overrides or {})

              def settings(self, name):
                  plan, overrides = self._tenants[name]
                  return merge(merge(DEFAULTS, PLANS[plan]), overrides)
      - path: tests/test_registry.py
        content: |
          import unittest

          from tenants.registry import Registry


          class RegistryTest(unittest.TestCase):
              def setUp(self):
                  self.registry = Registry()

              def test_plan_raises_limits(self):
                  self.registry.add("north", "team")
                  self.assertEqual(self.registry.settings("north")["limits"]["seats"], 25)

              def test_tenants_are_separate(self):
                  self.registry.add("north", "free", {"language": "fi"})
                  self.registry.add("south", "free")
                  self.assertEqual(self.registry.settings("north")["language"], "fi")
                  self.assertEqual(self.registry.settings("south")["language"], "en")

  - message: Let tenants update their overrides
    author_date: 2026-01-22T09:28:00Z
    files:
      - path: tenants/registry.py
        content: |
          from tenants.merge import merge
          from tenants.plans import DEFAULTS, PLANS


          class Registry:
              def __init__(self):
                  self._tenants = {}

              def add(self, name, plan, overrides=None):
                  self._tenants[name] = (plan, overrides or {})

              def update(self, name, changes):
                  plan, overrides = self._tenants[name]
                  self._tenants[name] = (plan, merge(overrides, changes))

              def settings(self, name):
                  plan, overrides = self._tenants[name]
                  return merge(merge(DEFAULTS, PLANS[plan]), overrides)
      - path: tests/test_registry.py
        content: |
          import unittest

          from tenants.registry import Registry


          class RegistryTest(unittest.TestCase):
              def setUp(self):
                  self.registry = Registry()

              def test_plan_raises_limits(self):
                  self.registry.add("north", "team")
                  self.assertEqual(self.registry.settings("north")["limits"]["seats"], 25)

              def test_tenants_are_separate(self):
                  self.registry.add("north", "free", {"language": "fi"})
                  self.registry.add("south", "free")
                  self.assertEqual(self.registry.settings("north")["language"], "fi")
                  self.assertEqual(self.registry.settings("south")["language"], "en")

              def test_update(self):
                  self.registry.add("north", "free", {"language": "fi"})
                  self.registry.update("north", {"language": "sv"})
                  self.assertEqual(self.registry.settings("north")["language"], "sv")

  - message: |
      Merge any number of layers in one pass

      This also saves a copy for each layer.
    author_date: 2026-01-28T16:36:00Z
    files:
      - path: tenants/merge.py
        content: |
          def merge(base, *overrides):
              """`base` with each override laid over it in turn. Nested sections are merged key by key."""
              merged = dict(base)
              for override in overrides:
                  _lay_over(merged, override)
              return merged


          def _lay_over(target, override):
              for key, value in override.items():
                  if isinstance(value, dict) and isinstance(target.get(key), dict):
                      _lay_over(target[key], value)
                  else:
                      target[key] = value
      - path: tenants/registry.py
        content: |
          from tenants.merge import merge
          from tenants.plans import DEFAULTS, PLANS


          class Registry:
              def __init__(self):
                  self._tenants = {}

              def add(self, name, plan, overrides=None):
                  self._tenants[name] = (plan, overrides or {})

              def update(self, name, changes):
                  plan, overrides = self._tenants[name]
                  self._tenants[name] = (plan, merge(overrides, changes))

              def settings(self, name):
                  plan, overrides = self._tenants[name]
                  return merge(DEFAULTS, PLANS[plan], overrides)
      - path: tests/test_merge.py
        content: |
          import unittest

          from tenants.merge import merge


          class MergeTest(unittest.TestCase):
              def test_override_wins(self):
                  self.assertEqual(merge({"a": 1, "b": 2}, {"b": 3}), {"a": 1, "b": 3})

              def test_sections_are_merged(self):
                  self.assertEqual(merge({"s": {"a": 1}}, {"s": {"b": 2}}), {"s": {"a": 1, "b": 2}})

              def test_base_is_left_alone(self):
                  base = {"a": 1}
                  merge(base, {"a": 2})
                  self.assertEqual(base, {"a": 1})

              def test_last_layer_wins(self):
                  self.assertEqual(merge({"a": 1}, {"a": 2, "b": 2}, {"b": 3}), {"a": 2, "b": 3})

  - message: Build mail headers from the settings
    author_date: 2026-01-30T14:01:00Z
    files:
      - path: tenants/mail.py
        content: |
          def headers(registry, tenant, subject):
              settings = registry.settings(tenant)
              return {"From": settings["mail"]["sender"], "Subject": subject, "Content-Language": settings["language"]}
