"""One file that holds a whole server, in a form that suits either database."""
