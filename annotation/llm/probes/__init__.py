"""Asking a model for further replies to a stored prompt."""
