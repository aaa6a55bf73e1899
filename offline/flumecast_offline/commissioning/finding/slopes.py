"""How the mean and the covariance that a log should have change with each unknown."""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast_offline.commissioning.finding.compared_windows import ComparedWindows
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import SupposedWindows

NUDGE = 0.1  # of an unknown's usual size
POSITION_NUDGE = 0.4  # to either side: over half a cell, since the interpolated field has a kink at each grid line


def moment_slopes(
    supposed: SupposedWindows, vector: Floats, asked: Bools, windows: Floats, sides: ComparedWindows
) -> tuple[Floats, Floats]:
    """`(entry, input)` and `(entry, input, input)`, for the `asked` entries. `windows` are those at `vector`."""
    unknowns = supposed.unknowns
    training = sides.training
    n_inputs = len(training.mean)
    weighted = np.float32(sides.liveliness) * training.fluctuations * training.weights[:, None]
    of_mean = np.zeros((len(vector), n_inputs))
    of_covariance = np.zeros((len(vector), n_inputs, n_inputs), np.float32)
    for index in np.flatnonzero(asked).tolist():
        entry = unknowns.entries[index]
        if entry.quantity is Quantity.LIVELINESS:
            of_covariance[index] = 2 * entry.usual * sides.liveliness * training.covariance
        elif entry.quantity is Quantity.NOISE:
            changed = _changed_inputs(unknowns, index, windows)
            of_covariance[index, changed, changed] = 2 * entry.usual * sides.noise_variance[changed]
        else:
            changed, slopes = window_slopes(supposed, vector, index, windows)
            of_mean[index, changed] = training.weights @ slopes
            of_covariance[index, changed] = slopes.T @ weighted
            of_covariance[index] += of_covariance[index].T.copy()
    return without_shared_delay(of_mean, unknowns, asked), without_shared_delay(of_covariance, unknowns, asked)


def without_shared_delay(slopes: Floats, unknowns: Unknowns, asked: Bools) -> Floats:
    """The `asked` rows of `slopes` `(entry, ...)`. Making all probes later changes nothing, though it seems to."""
    kept = slopes[asked]
    is_delay = unknowns.of_quantity(Quantity.DELAY)[asked]
    if is_delay.any():
        kept[unknowns.of_quantity(Quantity.DELAY, Quantity.LAG)[asked]] -= kept[is_delay].mean(0)
    return kept


def window_slopes(supposed: SupposedWindows, vector: Floats, index: int, windows: Floats) -> tuple[Ints, Floats]:
    """Which inputs an entry changes, and their slopes `(window, input)`. `windows` are those at `vector`."""
    changed = _changed_inputs(supposed.unknowns, index, windows)
    return changed, _channel_slopes(supposed, vector, index, windows).reshape(len(windows), -1)


def _changed_inputs(unknowns: Unknowns, index: int, windows: Floats) -> Ints:
    inputs = np.arange(windows[0].size).reshape(windows.shape[1:])
    probe = unknowns.entries[index].probe
    return (inputs if probe is None else inputs[:, unknowns.columns[probe]]).ravel()


def _channel_slopes(supposed: SupposedWindows, vector: Floats, index: int, windows: Floats) -> Floats:
    entry = supposed.unknowns.entries[index]
    direction = np.eye(len(vector))[index]
    if entry.quantity is Quantity.LIVELINESS:
        return np.asarray(entry.usual * (windows - windows.mean((0, 1))))
    if entry.probe is None:
        return (supposed.all(vector + NUDGE * direction) - windows) / NUDGE

    def nudged(by: float) -> Floats:
        return supposed.of_probe(vector + by * direction, entry.probe or 0, supposed.mean_lateness(vector))

    if entry.quantity is Quantity.POSITION:
        return (nudged(POSITION_NUDGE) - nudged(-POSITION_NUDGE)) / (2 * POSITION_NUDGE)
    return (nudged(NUDGE) - windows[..., supposed.unknowns.columns[entry.probe]]) / NUDGE
