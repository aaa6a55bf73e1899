"""The groups of tensors that make statistics whole: measured, or carried over to a model that has no frames."""

from dataclasses import replace

import numpy as np

from flumecast.analysis.statistics.approximate import approximate_unresolved
from flumecast.analysis.statistics.pairs import geometric_means, variance_rows
from flumecast.arrays import Floats
from flumecast.model import Model
from flumecast.model.bundle.tensors import TensorGroup, Unresolved
from flumecast_offline.evaluation.held_out import play_held_out
from flumecast_offline.evaluation.playback import Playback
from flumecast_offline.fitting.candidate import Candidate
from flumecast_offline.fitting.unresolved.spectra import LEAST_POWER, held_out_spectra
from flumecast_offline.fitting.unresolved.stresses import unresolved_stresses
from flumecast_offline.fitting.unresolved.unseen import Unseen


def of_candidate(candidate: Candidate, index: int, seed: int) -> tuple[TensorGroup, ...]:
    """For one condition, from its rehearsal and those held-out frames in which it was recognised."""
    condition = candidate.conditions[index]
    problem = condition.problem
    assert condition.rehearsal
    if not problem.flow.is_recorded:  # made-up frames would be recognised as those that they are made of
        return measured(Unseen(problem.flow, condition.fit.basis, condition.rehearsal))
    played = play_held_out(candidate.model, problem.flow, problem.signals, seed)
    rows = played.estimates.condition == index
    held_out = Playback(played.frames[rows], played.samples[rows], played.estimates[rows])
    return measured(Unseen(problem.flow, condition.fit.basis, condition.rehearsal, held_out))


def measured(unseen: Unseen) -> tuple[TensorGroup, ...]:
    """The spectra are among them only where the frames resolve time."""
    spectra = held_out_spectra(unseen)
    return unresolved_stresses(unseen), *([spectra] if spectra else [])


def carried_over(model: Model, index: int, speed: float, growth: Floats, doubt: Floats) -> tuple[TensorGroup, ...]:
    """Those of a condition of `model`, refitted for a flow `speed` times as fast.

    What the probes miss changes by the `growth` `(value,)` of their error's variance. The variance that comes of
    `doubt` about their mounting takes nothing from the estimates, so it only widens the confidence intervals.
    """
    condition = model.runtime.conditions[index]
    trained = condition.unresolved or approximate_unresolved(model, index)
    by_point = trained.mean_error.shape
    earlier_variance = np.nan_to_num(condition.field.fluctuation).reshape(by_point) ** 2
    growth = growth.reshape(by_point)
    variances = variance_rows(len(growth))
    earlier_missed = trained.unresolved_stress[variances]
    growth = np.minimum(growth, speed**2 * np.maximum(earlier_variance / np.maximum(earlier_missed, LEAST_POWER), 1))
    of_pairs = geometric_means(growth)
    unresolved = Unresolved(
        unresolved_stress=trained.unresolved_stress * of_pairs,
        unresolved_error=np.hypot(trained.unresolved_error * of_pairs, geometric_means(doubt.reshape(by_point))),
        unresolved_time=trained.unresolved_time / speed,
        network_stress=trained.network_stress * of_pairs,
        mean_error=trained.mean_error * np.sqrt(growth),
    )
    spectra = condition.held_out_spectra
    if spectra is None:
        return (unresolved,)

    before = np.maximum(earlier_variance - earlier_missed, LEAST_POWER)
    after = np.maximum(earlier_variance - earlier_missed * growth / speed**2, LEAST_POWER)
    kept = np.minimum(after / before, 2)[:, spectra.spectrum_points.astype(int)].ravel()
    powers = np.ones(spectra.coherence.shape[1])
    powers[len(kept) :] = [output.speed_power or 0 for output in model.outputs][: len(powers) - len(kept)]
    kept = np.pad(kept, (0, len(powers) - len(kept)), constant_values=1)
    earlier = spectra.coherence.astype(float)
    change = np.where(kept < 1, kept, 1 + (kept - 1) * (1 - earlier))  # only what was missing can be gained
    return unresolved, replace(
        spectra,
        band_frequencies=spectra.band_frequencies * speed,
        highest_frequency=np.array(spectra.highest_frequency * speed),
        log_true_density=(spectra.log_true_density + (2 * powers - 1) * np.log(speed)).astype(np.float16),
        log_resolved_share=(spectra.log_resolved_share + np.log(change)).astype(np.float16),
        coherence=(earlier * change).astype(np.float16),
    )
