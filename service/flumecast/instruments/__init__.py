"""Samples from probes: text tables, log files, live sources, and their merging by time."""
