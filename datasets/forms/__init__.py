"""The forms for datasets and imports."""
