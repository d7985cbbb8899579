"""Prolific and other crowd platforms: checking, approving and rejecting submissions."""
