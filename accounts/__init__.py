"""Users, projects, roles, workers' identities, API tokens and the audit log."""
