"""What pages and REST share."""
