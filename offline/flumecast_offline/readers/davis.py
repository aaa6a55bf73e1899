"""DaVis's own .vc7 files, through LaVision's lvpyio."""

import re
import struct
from pathlib import Path

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers.columns import in_memory
from flumecast_offline.readers.roles import NotAField


def is_vc7(path: Path, head: bytes) -> bool:
    """The format has no signature, but a vector file starts with a version, a packing, a kind from 1 to 6 and sizes."""
    if len(head) < 256 or b"\0" not in head:
        return False
    version, packing, kind, sparse, *sizes = struct.unpack_from("<4h4i", head)
    plausible = version == sparse == 0 and 0 <= packing < 32 and 1 <= kind <= 6 and all(0 < n < 2**15 for n in sizes)
    return plausible or path.suffix.lower() == ".vc7"


def read_vc7(path: Path) -> Recording:
    try:
        import lvpyio
    except ImportError:
        raise FlumecastError('Reading .vc7 needs LaVision\'s lvpyio: pip install ".[davis]"') from None
    frame = lvpyio.read_buffer(str(path))[0]
    if not hasattr(frame, "grid"):
        raise NotAField("It is a DaVis image, not a vector field.")
    if len(frame) > 1:
        raise NotAField(f"It is a volume of {len(frame)} planes.")
    vectors = frame.as_masked_array()  # applies the scale, the sign of v and DaVis's choice among the peaks
    names = vectors.dtype.names
    field = np.stack([vectors[name].filled(np.nan) for name in names]).astype(np.float32)
    x, y = (
        scale.offset + scale.slope * step * (np.arange(count) + 0.5)
        for scale, step, count in zip(
            (frame.scales.x, frame.scales.y), (frame.grid.x, frame.grid.y), vectors.shape[::-1], strict=True
        )
    )
    grid = Grid(
        components=names,
        x=tuple(np.sort(x)),
        y=tuple(np.sort(y)),
        units=(frame.scales.i.unit,) * len(names),
        length_unit=frame.scales.x.unit,
        y_down=frame.scales.y.slope > 0,
    )
    stamp = re.fullmatch(r"\s*(\d+(?:\.\d*)?) .?s", str(frame.attributes.get("AcqTimeSeries", "")))  # microseconds
    times = np.array([float(stamp[1]) / 1e6]) if stamp else None
    return in_memory(path.name, grid, field[None, :, np.argsort(y)][..., np.argsort(x)], times, [])
