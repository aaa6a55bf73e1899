"""Recordings, their scratch copy on disk, and the passes over it."""
