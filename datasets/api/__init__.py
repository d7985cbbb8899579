"""REST for datasets, conversations and imports."""
