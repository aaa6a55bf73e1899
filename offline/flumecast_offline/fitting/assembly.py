"""Fitted conditions as one bundle."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Manifest
from flumecast.model.bundle.folder import graph_name
from flumecast_offline.export.fast_decoder import fast_decoder_graph
from flumecast_offline.export.graphs import estimator_graph, global_basis_graph, statistics_graph
from flumecast_offline.fitting.condition import Fit, Task
from flumecast_offline.fitting.error_map import ErrorMap
from flumecast_offline.fitting.limits import Limits
from flumecast_offline.methods.auto.ridge import covariance


@dataclass(frozen=True)
class Part:
    """All of one condition."""

    task: Task
    fit: Fit
    limits: Limits
    error: ErrorMap


def export_graphs(manifest: Manifest, parts: Sequence[Part]) -> dict[str, bytes]:
    graphs: dict[str, bytes] = {}
    for index, part in enumerate(parts):
        fit, lags = part.fit, len(part.task.lags)
        centre, deviation = (np.tile(a, lags) for a in (fit.examples.centre, fit.examples.deviation))
        graphs |= {
            graph_name("global_basis", index): global_basis_graph(manifest.grid, _masked_mean(part), fit.basis.modes),
            graph_name("estimator", index): estimator_graph(fit.estimator, centre, deviation),
            graph_name("statistics", index): statistics_graph(_statistics(part, deviation)),
        }
    return graphs


def export_fast_decoder(manifest: Manifest, part: Part, error: float) -> tuple[bytes, float] | None:
    return fast_decoder_graph(manifest.grid, _masked_mean(part), part.fit.basis, error)


def _masked_mean(part: Part) -> Floats:
    return np.where(part.task.flow.snapshots.fluid, part.fit.basis.mean, np.nan)


def _statistics(part: Part, deviation: Floats) -> dict[str, Floats]:
    fit, basis, fluid = part.fit, part.fit.basis, part.task.flow.snapshots.fluid
    gain, coefficients = deviation[:, None] * fit.estimator.matrix, basis.coefficients.astype(np.float64)
    return dict(
        centre=fit.examples.centre,
        deviation=fit.examples.deviation,
        covariance=covariance(fit.examples.inputs, fit.extra),
        gain=gain,
        sensitivity=gain @ basis.overlaps @ gain.T / fluid.sum(),
        error_variance=part.error.variance,
        network_variance=part.error.without_network,
        fluctuation=np.where(fluid, np.sqrt(basis.variance), np.nan),
        mode_covariance=coefficients.T @ coefficients / len(coefficients),
        unexplained_variance=basis.unexplained() + np.float32(part.task.signals.noise**2 + 1e-8 * basis.variance.max()),
        probed_modes=fit.estimator.library,
        **vars(part.limits),
    )
