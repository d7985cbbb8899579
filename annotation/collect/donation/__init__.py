"""Chats that participants bring from their own accounts, with their self-reports."""
