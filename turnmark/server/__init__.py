"""`turnmark serve`: a supervisor, and the web, worker and beat processes that it keeps running."""
