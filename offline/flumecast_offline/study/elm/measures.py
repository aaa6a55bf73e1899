"""The paper's equations, for any basis."""

import numpy as np

from flumecast.arrays import Floats

ROUNDING = 1e-6  # of the energy: float32 frames cannot tell errors apart more finely


def errors_left(captured: Floats, energy: float) -> Floats:
    """The relative r.m.s. error after 1, 2, ... orthogonal directions that each capture some of the `energy`."""
    return np.asarray(np.sqrt(np.maximum(1 - np.cumsum(captured, dtype=np.float64) / energy, 0)))


def matching_size(errors: Floats, pod_errors: Floats, share: float) -> int | None:
    """K95 for a `share` of 0.95: the fewest modes whose training error matches POD's where that holds the share.

    `errors[k - 1]` is the relative r.m.s. error with k modes. None if more modes are needed than were computed.
    """
    enough = np.flatnonzero(pod_errors**2 <= 1 - share + ROUNDING)
    if not len(enough):
        return None
    matching = np.flatnonzero(errors**2 <= pod_errors[enough[0]] ** 2 + ROUNDING)
    return int(matching[0]) + 1 if len(matching) else None


def coherence(probed: Floats, modes: Floats, n_fluid_values: int) -> float:
    """Equation 15, from the `modes` `(mode, value)` and what the probes read of them `(mode, channel)`."""
    of_unit_modes = probed / np.linalg.norm(modes, axis=1)[:, None]
    return float(np.sqrt(n_fluid_values) * np.abs(of_unit_modes).max())


def condition_number(probed: Floats) -> float:
    """Of ΘᵀΘ, from the modes at the probes `(mode, channel)`; infinite if the channels cannot tell the modes apart."""
    strengths = np.linalg.svd(probed.astype(np.float64), compute_uv=False)
    if len(strengths) < len(probed) or strengths[-1] == 0:
        return np.inf
    return float((strengths[0] / strengths[-1]) ** 2)


def mean_square_error(truth: Floats, estimate: Floats) -> float:
    """Equation 20, or 21 for an `estimate` from exact coefficients. Values that are NaN in `truth` do not count."""
    error = estimate - truth
    unknown = np.isnan(truth)
    np.copyto(error, 0, where=unknown)
    return float(np.vecdot(error, error).sum(dtype=np.float64) / (truth.size - np.count_nonzero(unknown)))


def normalised_errors(sparse: float, full_at_k95: float, full: float) -> tuple[float, float]:
    """Equation 22: the `sparse` recovery's mean square error over those of exact coefficients, at K95 and at K."""
    epsilon_1 = sparse / full_at_k95 if full_at_k95 else np.inf
    epsilon_2 = sparse / full if full else np.inf
    return epsilon_1, epsilon_2
