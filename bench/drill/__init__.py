"""The fault drill. docs/faults.md says what it does and how to run it."""
