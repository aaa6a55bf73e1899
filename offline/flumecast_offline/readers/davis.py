"""DaVis's own .vc7 files, through LaVision's lvpyio."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording, held_recording
from flumecast_offline.readers.errors import NotAField

HEADER_BYTES = 256
_MICROSECONDS = re.compile(r"\s*(\d+(?:\.\d*)?) .?s")


def is_vc7(path: Path, head: bytes) -> bool:
    """The format has no signature, but a vector file starts with a version, a packing, a kind from 1 to 6 and sizes."""
    if len(head) < HEADER_BYTES or b"\0" not in head:
        return False
    version, packing, kind, sparse, *sizes = struct.unpack_from("<4h4i", head)
    plausible = version == sparse == 0 and 0 <= packing < 32 and 1 <= kind <= 6 and all(0 < n < 2**15 for n in sizes)
    return plausible or path.suffix.lower() == ".vc7"


def read_vc7(path: Path) -> Recording:
    """The file's one frame."""
    frame = _vector_frame(path)
    vectors = frame.as_masked_array()  # applies the scale, the sign of v and DaVis's choice among the peaks
    components = vectors.dtype.names
    field = np.stack([vectors[name].filled(np.nan) for name in components]).astype(np.float32)
    rows, columns = vectors.shape
    x = _window_centres(frame.scales.x, frame.grid.x, columns)
    y = _window_centres(frame.scales.y, frame.grid.y, rows)
    grid = Grid(
        components=components,
        x=tuple(np.sort(x)),
        y=tuple(np.sort(y)),
        units=(frame.scales.i.unit,) * len(components),
        length_unit=frame.scales.x.unit,
        y_down=frame.scales.y.slope > 0,
    )
    stamp = _MICROSECONDS.fullmatch(str(frame.attributes.get("AcqTimeSeries", "")))
    times = np.array([float(stamp[1]) / 1e6]) if stamp else None
    ascending = field[None, :, np.argsort(y)][..., np.argsort(x)]
    return held_recording(path.name, grid, ascending, times=times, time_unit="s")


def _vector_frame(path: Path) -> Any:
    try:
        import lvpyio
    except ImportError:
        raise FlumecastError('Reading .vc7 needs LaVision\'s lvpyio: pip install ".[davis]"') from None
    frame = lvpyio.read_buffer(str(path))[0]
    if not hasattr(frame, "grid"):
        raise NotAField("It is a DaVis image, not a vector field.")
    if len(frame) > 1:
        raise NotAField(f"It is a volume of {len(frame)} planes.")
    return frame


def _window_centres(scale: Any, pixels_apart: int, count: int) -> Floats:
    centres: Floats = scale.offset + scale.slope * pixels_apart * (np.arange(count) + 0.5)
    return centres
