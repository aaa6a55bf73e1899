"""REST. Each module has a `router`, which app.py includes."""
