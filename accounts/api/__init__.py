"""REST authentication, and the calls for accounts, projects and members."""
