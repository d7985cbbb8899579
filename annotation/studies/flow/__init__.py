"""A participant's steps, from admission to the completion code."""
