"""Draws a report's tables as charts and files."""
