"""The runs that are open."""
