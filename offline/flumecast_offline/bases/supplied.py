"""Modes that the user brings, such as DMD modes."""

from pathlib import Path

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError
from flumecast.model import Geometry
from flumecast_offline.readers import open_recordings


def read_modes(path: Path, geometry: Geometry, fluid: Bools) -> Floats:
    """`(mode, value)` from an npy array or any field file with one frame a mode. A complex mode counts as two."""
    if path.suffix.lower() == ".npy":
        try:
            modes = np.load(path)
        except (ValueError, EOFError) as error:
            raise FlumecastError(f"{path} is not an npy array: {error}") from None
    else:
        modes = np.concatenate([recording.read(0, len(recording)) for recording in open_recordings([path])])
    shape = modes.shape[1:]
    if shape != (geometry.size,) and geometry.shape not in (shape, (1, *shape)):
        raise FlumecastError(
            f"The modes in {path} have shape {modes.shape}; this data needs (mode, *{geometry.shape})."
        )
    if np.iscomplexobj(modes):
        modes = np.stack((modes.real, modes.imag), 1)
    flat: Floats = np.where(fluid, np.nan_to_num(modes.reshape(-1, geometry.size)), 0).astype(np.float32)
    return flat
