"""Conditions that are numbers: making up those in between, and telling the number from the probes."""
