"""Sharing runs through Redis."""
