"""The webhook receiver: it stores a forge's events, and judges the commits that they bring."""
