"""The record of a run, and its frames recomputed. Nothing here knows of HTTP."""
