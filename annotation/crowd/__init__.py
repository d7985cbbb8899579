"""A paid study around a batch: how strangers arrive, learn, work, leave and get paid."""
