"""Fetches rows on a person's behalf. What they may not see is a 404."""
