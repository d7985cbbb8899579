"""Actions that span several areas: submitting, deleting and erasing."""
