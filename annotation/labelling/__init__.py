"""Batches, a worker's assignments, and the answers that they give."""
