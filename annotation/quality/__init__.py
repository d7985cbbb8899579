"""How far labels can be trusted, and which of them are final."""
