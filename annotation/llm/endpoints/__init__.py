"""Model servers: their settings, limits and costs, and the client that calls them."""
