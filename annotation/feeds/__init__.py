"""Kept only because the first migration names it. The code is in `labelling/feed/`."""
