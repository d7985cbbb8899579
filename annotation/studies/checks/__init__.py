"""Attention checks, the exit survey and participants' messages."""
