"""Readers for published corpora, one to a file."""
