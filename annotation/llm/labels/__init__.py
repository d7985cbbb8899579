"""A model as the labeller of a batch."""
