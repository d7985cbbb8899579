"""The reader for data that compares replies."""
