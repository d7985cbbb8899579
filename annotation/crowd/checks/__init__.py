"""Attention checks, the exit survey, and questions to the lead."""
