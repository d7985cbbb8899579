"""Invitation lists, for a lab's own annotators."""
