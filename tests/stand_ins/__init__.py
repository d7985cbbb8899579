"""Servers on loopback that answer in the place of outside services."""
