"""Paid studies, in which participants label a batch or give conversations."""
