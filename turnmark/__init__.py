"""Turnmark: mask, label and publish conversations between people and AI."""

__version__ = "0.1.0"
