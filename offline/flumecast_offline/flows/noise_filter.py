"""The POD noise filter of Raiola, Discetti and Ianiro (2015): cut the spectrum where it turns flat."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.passes import each
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import TILE_ROWS, cut, span

FLAT = 0.999


def signal_rank(basis: Basis) -> int | None:
    """The modes before the first whose successor has `FLAT` of its energy; None if the spectrum never turns flat.

    The two modes of a travelling wave are equal too, so the energy must also stay near that level afterwards.
    """
    energy = basis.singular_values**2
    flat = (energy[1:-3] >= FLAT * energy[:-4]) & (energy[4:] >= 0.9 * energy[:-4])
    return max(1, int(flat.argmax())) if flat.any() else None


def truncate(snapshots: Snapshots, basis: Basis) -> None:
    """Replace every frame by its part in `basis`."""
    coefficients = snapshots.project(range(len(snapshots)), basis.mean, basis.modes)
    list(each(_rewrite, snapshots.values.strips, snapshots, basis, coefficients, doing="Filtering"))


def _rewrite(strip: range, snapshots: Snapshots, basis: Basis, coefficients: Floats) -> None:
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        fitted = np.matmul(coefficients[span(rows)], basis.modes[:, span(strip)])
        snapshots.values.write(rows, strip, fitted + basis.mean[span(strip)])
