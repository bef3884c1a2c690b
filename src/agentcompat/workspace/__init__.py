"""Prepared trees, and the changes made to them."""
