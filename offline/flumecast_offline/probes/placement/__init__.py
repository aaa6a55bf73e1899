"""Choosing the probes' places."""
