"""What `bench/peers` runs on each product, and how it measures."""
