"""What the log has left unsettled, as error in the field."""

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.unknowns import Quantity
from flumecast_offline.commissioning.forecast import ErrorForecast
from flumecast_offline.probes.surroundings import Surroundings

NUDGE = 0.25  # of an unknown's usual size: about what a log leaves open
LONGER = (2, 4, 8, 16)  # times the log's length, which are tried
SETTLED = 0.04  # of the square error: the error is then within 2% of that with the rig known exactly


class RigDoubts:
    """`forecast` is fitted to the rig as it was found, in `surroundings`, with all its probes `late` besides."""

    def __init__(self, finding: RigFinding, forecast: ErrorForecast, surroundings: Surroundings, late: float) -> None:
        self._finding = finding
        unknowns = finding.unknowns
        of_probes = np.array([entry.probe is not None for entry in unknowns.entries])
        in_doubt = np.ptp(finding.allowed(), axis=0) > 0
        self._entries = np.flatnonzero(of_probes & in_doubt & ~unknowns.of_quantity(Quantity.NOISE))
        slopes = []
        for index in self._entries:
            nudged = unknowns.rig(finding.expected + NUDGE * np.eye(len(unknowns))[index], -late)
            slopes.append(forecast.probe_changes(surroundings, nudged, unknowns.entries[index].probe or 0) / NUDGE)
        self._slopes = np.array(slopes)

    def errors(self, n_modes: int) -> Floats:
        """`(frame, mode)`: a sample of the coefficients' errors that the doubts cause."""
        if not len(self._entries):
            return np.zeros((1, n_modes))
        variances, directions = np.linalg.eigh(self._covariance(longer=1))
        factors = directions * np.sqrt(np.maximum(variances, 0) * len(variances))
        return np.tensordot(factors, self._slopes, (0, 0)).reshape(-1, n_modes)

    def square_error(self, longer: float = 1) -> float:
        """Of a whole field, after a log so many times as long."""
        if not len(self._entries):
            return 0.0
        slopes = self._slopes.reshape(len(self._slopes), -1)
        costs = slopes @ slopes.T / self._slopes.shape[1]
        return float(np.vdot(costs, self._covariance(longer)))

    def _covariance(self, longer: float) -> Floats:
        covariance = np.cov(self._finding.allowed(longer).T) + self._finding.hidden_covariance()
        return np.asarray(covariance[np.ix_(self._entries, self._entries)])

    def settling_length(self, square_error: float) -> float | None:
        """The log that would make them harmless beside `square_error`, over this one; None if no log would."""
        return next((longer for longer in (1, *LONGER) if self.square_error(longer) <= SETTLED * square_error), None)
