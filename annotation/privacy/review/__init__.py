"""Checking and correcting a conversation's masks by hand."""
