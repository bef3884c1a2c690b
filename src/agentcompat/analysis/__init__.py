"""Summaries, comparison with the baseline, and history."""
