"""Bases for the field: POD, ELM, ELM-GS, or the user's own."""
