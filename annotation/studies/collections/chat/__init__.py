"""Live role-play with a model."""
