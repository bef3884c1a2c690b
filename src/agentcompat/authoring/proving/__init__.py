"""Show that a contract's tests run, and that they notice broken code."""
