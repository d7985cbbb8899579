"""Final labels from workers' votes."""
