"""Means and stresses with their confidence: what the probes resolve, and what training says that they miss."""
