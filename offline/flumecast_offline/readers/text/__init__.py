"""Fields from text files: each program's header, then a table with one row a vector."""
