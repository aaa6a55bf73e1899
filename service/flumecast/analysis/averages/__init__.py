"""Averages over the frames at one phase of a cycle, or over those that meet a condition."""
