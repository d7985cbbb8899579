"""The reader for chats in a spreadsheet or another table."""
