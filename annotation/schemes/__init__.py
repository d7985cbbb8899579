"""Schemes of questions: their format, their versions and the editor's working copies."""
