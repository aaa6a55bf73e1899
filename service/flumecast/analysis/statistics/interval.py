"""The statistics of an interval: resolved and unresolved together, as layers by name."""

from collections.abc import Callable

import numpy as np

from flumecast.analysis.sequence.selection import Census, Selection
from flumecast.analysis.sequence.source import Frames
from flumecast.analysis.statistics.batches import NORMAL_QUANTILE, half_width, of_variance
from flumecast.analysis.statistics.outputs import OutputTally
from flumecast.analysis.statistics.pairs import component_pairs, geometric_means, variance_rows
from flumecast.analysis.statistics.resolved import ResolvedMoments, ResolvedTally
from flumecast.analysis.statistics.result import CI, SHARE, Statistic, Statistics, StatisticSet, share_of
from flumecast.analysis.statistics.unresolved import UnresolvedMoments, UnresolvedTally
from flumecast.arrays import Bools, Floats, Ints
from flumecast.labels import product_unit
from flumecast.model import Geometry
from flumecast.model.geometry import derived

NONE_USED = "No frame could be used, so there are no statistics."


def interval_statistics(
    selection: Selection,
    *,
    unresolved: bool = True,
    layers: str | None = None,
    keep: Callable[[Frames], Bools] | None = None,
) -> Statistics:
    """Of the trusted frames, or those among them that `keep` picks. All is NaN if there are none.

    Without `unresolved` they describe the reconstructed fields alone. If `layers` names those that are wanted, and no
    confidence interval is among them, none is worked out.
    """
    model = selection.model
    census = Census(selection)
    seen = ResolvedTally(model)
    unseen = UnresolvedTally(model)
    outputs = OutputTally(model)
    used = 0
    for frames, durations in selection.trusted(census):
        rows = keep(frames) if keep else slice(None)
        estimates = frames.estimates[rows]
        if len(estimates):
            for tally in (seen, unseen, outputs):
                tally.add(estimates, durations[rows])
            used += len(estimates)

    nothing = np.zeros((len(component_pairs(len(model.components))), model.grid.n_points))
    of_components = nothing[: len(model.components)]
    resolved = ResolvedMoments(np.nan + of_components[None], np.nan + nothing[None])
    missed = UnresolvedMoments(nothing, nothing, of_components)
    facts = census.facts(used) | {"unresolved": unseen.origin if unresolved else "left out"}
    if used:
        resolved = seen.moments(with_wobbles=not layers or CI in layers)
        missed = unseen.moments(census.duration) if unresolved else missed
    else:
        facts["note"] = NONE_USED
    return Statistics(model.grid, _layers(model.grid, resolved, missed), outputs.statistics(unresolved), facts)


def _layers(geometry: Geometry, resolved: ResolvedMoments, missed: UnresolvedMoments) -> StatisticSet:
    names = geometry.components
    units = geometry.units
    variances = variance_rows(len(names))
    stress = _possible(resolved.stress[0] + missed.stress, len(names))

    seen_sizes = geometric_means(resolved.stress[0, variances])
    missed_sizes = geometric_means(np.abs(missed.stress[variances]))

    def of_stress(unit: str, rows: Ints, factor: float = 1) -> Statistic:
        values = factor * stress[rows].sum(0)
        sampling = half_width(list(factor * resolved.stress[1:, rows].sum(1)), values)
        training = NORMAL_QUANTILE * factor * missed.stress_error[rows].sum(0)
        return Statistic(
            unit,
            values,
            of_variance(sampling, factor * seen_sizes[rows].sum(0)),
            of_variance(training, factor * missed_sizes[rows].sum(0)),
        )

    means = {
        f"mean_{name}": Statistic(unit, mean[0], half_width(list(mean[1:]), mean[0]), NORMAL_QUANTILE * error)
        for name, unit, mean, error in zip(names, units, resolved.mean.swapaxes(0, 1), missed.mean_error, strict=True)
    }
    stresses = [
        of_stress(product_unit(units[i], units[j]), np.array([row]))
        for row, (i, j) in enumerate(component_pairs(len(names)))
    ]
    layers = means | {f"rms_{name}": stresses[variances[i]].root(units[i]) for i, name in enumerate(names)}
    layers |= {f"stress_{names[i]}{names[j]}": stresses[row] for row, (i, j) in enumerate(component_pairs(len(names)))}
    seen = np.maximum(resolved.stress[0], 0)
    shares = {f"{SHARE}_{name}": share_of(seen[row], stress[row]) for name, row in zip(names, variances, strict=True)}
    if derived.has_velocity(geometry):
        rows = variances[[geometry.component_index(name) for name in derived.velocity_names(geometry)]]
        layers["energy"] = of_stress(stresses[rows[0]].unit, rows, factor=0.5)
        shares[SHARE] = share_of(seen[rows].sum(0), stress[rows].sum(0))
    return StatisticSet(layers, shares)


def _possible(stress: Floats, n_components: int) -> Floats:
    """No variance below zero, and no correlation beyond 1. A method that amplifies noise has a negative part."""
    rows = variance_rows(n_components)
    largest = geometric_means(stress[rows])
    return np.asarray(np.clip(stress, -largest, largest))
