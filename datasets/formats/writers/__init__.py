"""Writers, one format a module. Each streams records into a binary file that it need not seek in."""
