"""Conversations and turns: reading files, masking, storing, searching and drawing them."""
