"""Two people chatting in persona."""
