"""Disputes, and reviewers' decisions on them."""
