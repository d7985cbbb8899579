"""Tools that look at pages, routes and figures."""
