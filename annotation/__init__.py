"""Everything that is done with conversations once they are stored. docs/architecture.md has the layers."""
