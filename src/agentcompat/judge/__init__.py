"""Judge a patch against a task."""
