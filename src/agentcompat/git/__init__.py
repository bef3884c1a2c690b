"""Git plumbing and scenario histories."""
