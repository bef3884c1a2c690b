"""Render a stored run, a file per format."""
