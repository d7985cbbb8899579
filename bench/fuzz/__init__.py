"""Feeds damaged files to every reader, under caps on time and memory. docs/security.md has the method."""
