"""Each worker's statistics, and pausing or excluding them."""
