"""The lead's side: setting a study up, checking it, and watching it run."""
