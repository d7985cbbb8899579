"""The ledger, and paying what it says is owed."""
