"""Reviewing masks, guarding the originals, and erasing."""
