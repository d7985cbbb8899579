"""Readers for the archives that chat services give their users."""
