"""Reads the files that PIV programs write, and fields in memory. Each format's library loads when first needed.

`opening` is the way in, and `formats` chooses the reader for a file. A new format of named arrays is a file in
`containers`; a new program's text header goes in `text.dialects`; anything else is a file like `davis`.
"""

from flumecast.field_options import ReadOptions
from flumecast_offline.readers.opening import FieldData, as_recordings, holds_fields, open_recordings

__all__ = ["FieldData", "ReadOptions", "as_recordings", "holds_fields", "open_recordings"]
