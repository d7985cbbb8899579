"""The lead's side: making a batch, admitting workers and following progress."""
