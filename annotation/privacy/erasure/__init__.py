"""Erasing conversations and workers' words, with every copy of them."""
