"""The fault drill. docs/benchmarks.md says what it does and how to run it."""
