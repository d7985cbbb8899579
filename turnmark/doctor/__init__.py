"""What `turnmark doctor` checks. It contacts no service but the database, the broker and the bucket."""
