"""Builders of rows, files and people for tests, a file for each area."""
