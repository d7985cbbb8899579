"""The worker's way from the link to the code."""
