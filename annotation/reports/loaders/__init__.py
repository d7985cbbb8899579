"""Loads a report's turns and labels from the database."""
