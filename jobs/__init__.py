"""Background jobs, with their progress, and periodic tasks."""
