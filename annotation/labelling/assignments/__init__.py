"""The worker's side: claiming an item, seeing its task and saving a draft."""
