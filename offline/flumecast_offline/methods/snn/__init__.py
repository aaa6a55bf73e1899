"""The shallow network."""
