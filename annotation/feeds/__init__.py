"""Telling scripts what has changed: a cursor feed and webhooks."""
