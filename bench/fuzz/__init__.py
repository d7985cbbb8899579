"""Feeds damaged files to every reader, under caps on time and memory. See docs/reference/security.md."""
