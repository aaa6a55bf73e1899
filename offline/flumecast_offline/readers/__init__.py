"""Reads the files that PIV programs write, and fields in memory. Each format's library loads when first needed."""

from flumecast.field_options import ReadOptions
from flumecast_offline.readers.folders import holds_fields
from flumecast_offline.readers.opening import FieldData, as_recordings, open_recordings

__all__ = ["FieldData", "ReadOptions", "as_recordings", "holds_fields", "open_recordings"]
