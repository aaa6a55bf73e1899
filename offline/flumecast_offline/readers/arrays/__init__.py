"""Finds the field, its axes, its coordinates and its flags among named arrays, and reads it on demand."""
