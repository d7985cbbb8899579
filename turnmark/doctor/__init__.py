"""What `turnmark doctor` checks. Nothing here contacts any service but the database, the broker and the bucket."""
