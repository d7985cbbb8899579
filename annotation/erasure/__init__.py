"""Erasing conversations and what workers wrote, from every table and file that holds them."""
