import unittest

from tenants.registry import Registry


class AcceptanceTest(unittest.TestCase):
    def second_tenant(self, first, second):
        registry = Registry()
        registry.add("north", *first)
        registry.add("south", *second)
        registry.settings("north")
        return registry.settings("south")

    def test_sender_stays_with_its_tenant(self):
        settings = self.second_tenant(("free", {"mail": {"sender": "hi@north.example"}}), ("free",))
        self.assertEqual(settings["mail"]["sender"], "noreply@service.example")

    def test_deeply_nested_override_stays_with_its_tenant(self):
        settings = self.second_tenant(("free", {"mail": {"smtp": {"port": 25}}}), ("free",))
        self.assertEqual(settings["mail"]["smtp"], {"host": "smtp.service.example", "port": 587})

    def test_plan_limits_stay_with_the_plan(self):
        self.assertEqual(self.second_tenant(("team",), ("free",))["limits"], {"seats": 3, "storage_gb": 1})

    def test_override_of_a_section_that_only_the_plan_has(self):
        settings = self.second_tenant(("team", {"audit": {"keep_days": 365}}), ("team",))
        self.assertEqual(settings["audit"], {"keep_days": 30})

    def test_update_of_overrides_that_two_tenants_started_from(self):
        starter = {"mail": {"sender": "hi@reseller.example"}}
        registry = Registry()
        registry.add("north", "free", starter)
        registry.add("south", "free", starter)
        registry.update("north", {"mail": {"sender": "hi@north.example"}})
        self.assertEqual(registry.settings("north")["mail"]["sender"], "hi@north.example")
        self.assertEqual(registry.settings("south")["mail"]["sender"], "hi@reseller.example")
