"""The pages for signing in, one's own account, projects and members."""
