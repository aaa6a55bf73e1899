"""How the mean and the covariance that a log should have change with each unknown."""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast_offline.commissioning.finding.compared_windows import ComparedWindows
from flumecast_offline.commissioning.finding.shapes import N_SHAPES, WaveShapes
from flumecast_offline.commissioning.finding.unknowns import Quantity
from flumecast_offline.commissioning.finding.windows import SupposedWindows

NUDGE = 0.1  # of an unknown's usual size
POSITION_NUDGE = 0.4  # to either side: over half a cell, since the interpolated field has a kink at each grid line


def moment_slopes(
    supposed: SupposedWindows,
    vector: Floats,
    asked: Bools,
    windows: Floats,
    sides: ComparedWindows,
    shapes: WaveShapes | None,
) -> tuple[Floats, Floats]:
    """`(entry, input)` and `(entry, input, input)`, for the `asked` entries. `windows` are those at `vector`."""
    unknowns = supposed.unknowns
    training = sides.training
    n_inputs = len(training.mean)
    inputs = np.arange(windows[0].size).reshape(windows.shape[1:])
    components = shapes.components(windows.reshape(len(windows), -1)) if shapes else np.zeros(0)
    weighted = np.float32(sides.liveliness) * training.fluctuations * training.weights[:, None]
    of_mean = np.zeros((len(vector), n_inputs))
    of_covariance = np.zeros((len(vector), n_inputs, n_inputs), np.float32)
    for index in np.flatnonzero(asked).tolist():
        entry = unknowns.entries[index]
        changed: Ints = (inputs if entry.probe is None else inputs[:, unknowns.columns[entry.probe]]).ravel()
        if entry.quantity is Quantity.LIVELINESS:
            of_covariance[index] = 2 * entry.usual * sides.liveliness * training.covariance
        elif entry.quantity is Quantity.NOISE:
            of_covariance[index, changed, changed] = 2 * entry.usual * sides.noise_variance[changed]
        else:
            slopes = _window_slopes(supposed, vector, index, windows).reshape(len(windows), -1)
            if shapes:
                slopes = np.hstack((slopes, shapes.slopes(components, changed, slopes, NUDGE)))
                changed = np.append(changed, inputs.size + np.arange(N_SHAPES))
            of_mean[index, changed] = training.weights @ slopes
            of_covariance[index, changed] = slopes.T @ weighted
            of_covariance[index] += of_covariance[index].T.copy()

    # Making all probes later changes nothing, though it seems to where windows are weighted.
    delays = asked & unknowns.of_quantity(Quantity.DELAY)
    if delays.any():
        late = unknowns.of_quantity(Quantity.DELAY, Quantity.LAG)
        of_mean[late] -= of_mean[delays].mean(0)
        of_covariance[late] -= of_covariance[delays].mean(0)
    return of_mean[asked], of_covariance[asked]


def _window_slopes(supposed: SupposedWindows, vector: Floats, index: int, windows: Floats) -> Floats:
    """Of the channels that the entry changes."""
    entry = supposed.unknowns.entries[index]
    direction = np.eye(len(vector))[index]
    if entry.probe is None:
        return (supposed.all(vector + NUDGE * direction) - windows) / NUDGE

    def nudged(by: float) -> Floats:
        return supposed.of_probe(vector + by * direction, entry.probe or 0, supposed.mean_lateness(vector))

    if entry.quantity is Quantity.POSITION:
        return (nudged(POSITION_NUDGE) - nudged(-POSITION_NUDGE)) / (2 * POSITION_NUDGE)
    return (nudged(NUDGE) - windows[..., supposed.unknowns.columns[entry.probe]]) / NUDGE
