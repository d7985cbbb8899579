"""Studies that gather conversations."""
