"""What `turnmark doctor` checks. Nothing here contacts any service but the database and the broker."""
