"""The true stresses less those of the estimates: the errors' own, and their cross terms with the estimates."""

from typing import NamedTuple

import numpy as np

from flumecast.analysis.statistics.pairs import geometric_means, products, stress_of, variance_rows
from flumecast.arrays import Floats, Ints
from flumecast.model.bundle.tensors import Unresolved
from flumecast_offline.fitting.unresolved.unseen import Unseen
from flumecast_offline.methods.fit import spread_rows

BLOCKS = 8  # in time; their scatter tells how well each figure is known
FEW_BLOCKS = 1.2  # Student's t over the normal quantile, for so few
MOST_FRAMES = 2000  # their neighbours in time tell the same
FEWEST_FRAMES = 200  # however large they are
MOST_VALUES = 1 << 25  # frames times values, which sets the time taken
VALUES_AT_ONCE = 1 << 20
SLOWEST = 0.8  # of an error's variance may lie between the blocks; slower motion cannot be timed by them
SURE_BIAS = 3  # standard errors


class _Sums(NamedTuple):
    """Means over a block's frames. A vector that was not measured counts as the estimate plus the usual error."""

    error: Floats  # (component, point)
    estimate: Floats
    squares: Floats  # (pair, point), of the errors
    crossed: Floats  # of the errors with the estimates, both ways round
    resolved: Floats  # of the estimates
    measured: Floats  # (component, point), the share of the frames


def unresolved_stresses(unseen: Unseen) -> Unresolved:
    """With their standard errors, from the scatter between blocks of frames."""
    flow = unseen.flow
    frames = unseen.frames
    coefficients = unseen.coefficients
    rows = spread_rows(len(frames), int(np.clip(MOST_VALUES // flow.geometry.size, FEWEST_FRAMES, MOST_FRAMES)))
    blocks = [_block(unseen, frames[each], coefficients[each]) for each in np.array_split(rows, min(BLOCKS, len(rows)))]
    whole = _Sums(*(np.mean(part, 0) for part in zip(*blocks, strict=True)))
    variances = variance_rows(len(whole.error))
    holes = 1 / geometric_means(np.maximum(whole.measured, 1 / len(rows)))

    def centred(block: _Sums) -> tuple[Floats, Floats]:
        error = np.array([block.error, whole.error, -whole.error])
        estimate = np.array([whole.estimate, block.estimate, whole.estimate])
        own = block.squares - products(error[:2], np.array([whole.error, block.error - whole.error]))
        return holes * own, holes * (block.crossed - products(error, estimate) - products(estimate, error))

    own, crossed = np.swapaxes([centred(block) for block in blocks], 0, 1)
    resolved = whole.resolved - products(whole.estimate[None], whole.estimate[None])
    sizes = geometric_means(unseen.basis.variance.reshape(whole.error.shape))
    by_block = own + _steadied(crossed, np.array([own.mean(0), resolved]), sizes)
    error_variance = np.maximum(own.mean(0)[variances], np.finfo(np.float32).tiny)

    step = flow.timescale.step
    span = step * (frames[-1] - frames[0] + 1)
    between = np.minimum(_scatter(np.array([block.error for block in blocks])) / error_variance, SLOWEST)
    # An average over a time T keeps the share time / (time + T) of the variance.
    time = np.maximum(span / len(blocks) * between / (1 - between), step)
    of_long_run = 1 + time / span
    doubt = error_variance * time / (time + span)
    bias = np.maximum(whole.error**2 - SURE_BIAS**2 * doubt, 0)
    if flow.mean_doubt is not None:
        bias += np.nan_to_num(flow.mean_doubt).reshape(bias.shape)
    tensors = {
        "unresolved_stress": by_block.mean(0) * geometric_means(of_long_run),
        "unresolved_error": FEW_BLOCKS * np.sqrt(_scatter(by_block) / len(blocks)) * geometric_means(of_long_run),
        "unresolved_time": time,
        "network_stress": _of_network(unseen, whole.squares.shape),
        "mean_error": FEW_BLOCKS
        * np.sqrt(error_variance * of_long_run * time / (time + step * len(flow.times)) + bias),
    }
    return Unresolved(**{name: values.astype(np.float32) for name, values in tensors.items()})


def _block(unseen: Unseen, frames: Ints, coefficients: Floats) -> _Sums:
    geometry = unseen.flow.geometry
    by_point = (-1, len(geometry.components), geometry.n_points)
    step = max(1, VALUES_AT_ONCE // geometry.size)
    totals: list[Floats | float] = [0.0] * len(_Sums._fields)
    for start in range(0, len(frames), step):
        truth = np.vstack([unseen.flow.snapshots.measured(range(at, at + 1)) for at in frames[start : start + step]])
        estimate = (coefficients[start : start + step] @ unseen.basis.modes).reshape(by_point)
        error = (truth - unseen.basis.mean).reshape(by_point) - estimate
        measured = ~np.isnan(error)
        error[~measured] = 0
        sums = _Sums(
            error=error.sum(0),
            estimate=estimate.sum(0),
            squares=products(error, error),
            crossed=products(error, estimate) + products(estimate, error),
            resolved=products(estimate, estimate),
            measured=measured.sum(0).astype(np.float32),
        )
        totals = [total + more for total, more in zip(totals, sums, strict=True)]
    return _Sums(*(np.asarray(total) / len(frames) for total in totals))


def _scatter(by_block: Floats) -> Floats:
    return np.asarray(by_block.var(0, ddof=min(1, len(by_block) - 1)))


def _steadied(crossed: Floats, trends: Floats, sizes: Floats) -> Floats:
    """The cross terms `(block, pair, point)`, which scatter far more than the errors' own, less what is chance.

    They mostly follow two `trends`: the errors, as the noise of the weights does, and the estimates, as a wrong gain
    does. The rest counts by the share of its square that stands out of the scatter, which is James and Stein's rule.
    """
    weights = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)  # all points count alike
    factors = np.linalg.lstsq((weights * trends).reshape(len(trends), -1).T, (weights * crossed.mean(0)).ravel())[0]
    trend = np.tensordot(factors, trends, 1)
    rest = weights * (crossed - trend)
    found = float(np.square(rest.mean(0)).sum())
    believed = max(0.0, 1 - float(_scatter(rest).sum()) / len(rest) / found) if found else 0.0
    return np.asarray(trend + believed * (crossed - trend))


def _of_network(unseen: Unseen, shape: tuple[int, ...]) -> Floats:
    """What a network resolves beyond the linear stage is what it takes from the error."""
    rehearsal = unseen.rehearsal
    if rehearsal.without_network is None:
        return np.zeros(shape)
    truth = unseen.basis.coefficients
    linear, final = (
        np.cov((each - truth[rehearsal.frames]).T) for each in (rehearsal.without_network, rehearsal.coefficients)
    )
    modes = unseen.basis.modes.reshape(len(unseen.basis), -1, unseen.flow.geometry.n_points)
    return stress_of(np.atleast_2d(linear - final), modes)
