"""Cached statistics, and the triggers that outdate them."""
