"""The POD noise filter of Raiola, Discetti and Ianiro (2015): cut the spectrum where it turns flat."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.bases.basis import Basis
from flumecast_offline.data.passes import run_each
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.data.tiles import TILE_ROWS, cut, span

FLAT = 0.999  # the paper's F: a mode's energy over that of the one before
# The two modes of a travelling wave are equal too, so the energy must also stay near that level afterwards.
MODES_AHEAD = 4
STILL_FLAT = 0.9  # of a mode's energy, that many modes later


def signal_rank(basis: Basis) -> int | None:
    """The modes before the first whose successor has `FLAT` of its energy; None if the spectrum never turns flat."""
    energy = basis.singular_values**2
    current = energy[:-MODES_AHEAD]
    following = energy[1 : len(current) + 1]
    ahead = energy[MODES_AHEAD:]
    flat = (following >= FLAT * current) & (ahead >= STILL_FLAT * current)
    return max(1, int(flat.argmax())) if flat.any() else None


def truncate(snapshots: Snapshots, basis: Basis) -> None:
    """Replace every frame by its part in `basis`."""
    coefficients = snapshots.project(range(len(snapshots)), basis.mean, basis.modes)
    run_each(_rewrite, snapshots.values.strips, snapshots, basis, coefficients, doing="Filtering")


def _rewrite(strip: range, snapshots: Snapshots, basis: Basis, coefficients: Floats) -> None:
    for rows in cut(range(len(snapshots)), TILE_ROWS):
        fluctuations = np.matmul(coefficients[span(rows)], basis.modes[:, span(strip)])
        snapshots.values.write(rows, strip, fluctuations + basis.mean[span(strip)])
