"""The subcommands of `turnmark`, one to a file, and what they share."""
