"""The fault drill. bench/README.md says what it does and how to run it."""
