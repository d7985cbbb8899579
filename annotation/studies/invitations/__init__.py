"""Studies for people who are invited by mail."""
