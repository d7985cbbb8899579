"""A table's chart as SVG, written directly, so that a page needs no plotting library."""
