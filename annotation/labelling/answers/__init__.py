"""Stored answers: importing, masking, counting and showing them."""
