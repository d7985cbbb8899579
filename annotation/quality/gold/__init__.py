"""Items with known answers, and workers' scores on them."""
