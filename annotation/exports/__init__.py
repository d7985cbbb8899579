"""Snapshots of conversations and labels, written as files."""
