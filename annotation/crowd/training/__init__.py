"""Instructions, practice and qualification."""
