"""Reads the files that PIV programs write. Each format's library loads when it is first needed."""

from flumecast.field_options import ReadOptions
from flumecast_offline.readers.folders import holds_fields, open_recordings

__all__ = ["ReadOptions", "holds_fields", "open_recordings"]
