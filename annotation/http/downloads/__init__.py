"""Responses that send a file."""
