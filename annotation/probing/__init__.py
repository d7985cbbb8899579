"""Regenerating a reply, to see how steady it is."""
