"""Chats between two participants."""
