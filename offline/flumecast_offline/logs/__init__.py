"""Probe logs, and the parser of text tables. Text needs only numpy."""
