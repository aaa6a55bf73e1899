"""Reads the files that PIV programs write. Each format's library loads when it is first needed."""

from flumecast_offline.readers.folders import holds_fields, open_recordings
from flumecast_offline.readers.options import ReadOptions

__all__ = ["ReadOptions", "holds_fields", "open_recordings"]
