"""Instructions, practice and qualification tests."""
