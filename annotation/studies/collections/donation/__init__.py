"""Chats that participants donate."""
