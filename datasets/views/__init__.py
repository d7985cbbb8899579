"""The pages for datasets, conversations and imports."""
