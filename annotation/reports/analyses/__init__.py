"""Pure functions from a Corpus to Sections. Each gives nothing when the scheme lacks what it needs."""
