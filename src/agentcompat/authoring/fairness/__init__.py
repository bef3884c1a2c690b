"""Whether a prompt gives all that the hidden tests demand, and nothing of the fix. Nothing is run."""
