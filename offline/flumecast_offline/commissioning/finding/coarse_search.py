"""A first, coarse look: each probe in turn is tried at every point around it and every delay.

Moving a probe downstream looks much like delaying it, so the likelihood has many valleys, and slopes alone get lost.
"""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.commissioning.finding.candidates import lagged_covariances, places_of
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling, log_windows
from flumecast_offline.probes.signals import Signals

TICKS_A_PERIOD = 48  # the step of delays and lags, unless the training samples are coarser
LAGS = (0, 1, 2, 4, 7)  # in ticks
MOST_INPUTS = 100  # lags times channels
LONGEST_DELAY = 0.13  # flow periods, to either side of the first probe's
MEAN_DELAY = 0.04  # flow periods after the earliest probe, before the log is seen
BLUR = 0.02  # a variance on both sides, for the gains, angles and half cells that are not tried
DRAWS_A_STRETCH = 3.0  # windows that count as independent
ORDERS = 4  # in which the probes are brought in; the best result is kept
SWEEPS = 3

PlacesAndDelays = dict[int, tuple[int, int]]  # by probe: the number of its place, and its delay in ticks


class CoarseSearch:
    """Of a `log` of so many `stretches`, starting from `vector`. `noise` is each channel's, standardised."""

    def __init__(
        self, unknowns: Unknowns, vector: Floats, log: Signals, scaling: ChannelScaling, noise: Floats, stretches: int
    ) -> None:
        self._unknowns = unknowns
        self._vector = vector
        self._draws = DRAWS_A_STRETCH * stretches
        period = unknowns.period or 0
        step = unknowns.surroundings.step
        stride = max(1, round(period / TICKS_A_PERIOD / step))
        self._tick = stride * step / unknowns.speed(vector)  # on the log's clock
        log_ticks = max(1, round(log.step / self._tick))
        self._lags = log_ticks * np.array(LAGS[: max(2, MOST_INPUTS // len(noise)) if period else 1])
        if log_ticks > 1:
            self._lags = self._lags[:3]
        longest = round(LONGEST_DELAY * period / self._tick)
        self._delays = np.arange(-longest, longest + 1)
        self._cost_a_tick = self._tick / (MEAN_DELAY * period) if period else 0
        self._covariances, self._series = lagged_covariances(unknowns, vector, stride, self._lags[-1] + 2 * longest)

        log_mean = np.nanmean(log.values, 0)
        probes = range(len(unknowns.columns))
        self._places = [places_of(unknowns, vector, probe, scaling, log_mean, stretches) for probe in probes]
        _, windows = log_windows(log, self._tick * self._lags, scaling)
        flat = np.nan_to_num(windows - np.nanmean(windows, 0)).reshape(len(windows), -1)
        self._log_covariance = flat.T @ flat / len(flat) + BLUR * np.eye(flat.shape[1])
        self._noise_variance = np.tile(noise**2, len(self._lags)) + BLUR
        inputs = np.arange(flat.shape[1]).reshape(windows.shape[1:])
        self._inputs = [inputs[:, columns].ravel() for columns in unknowns.columns]

    def best(self) -> Floats:
        """The vector, with the likeliest positions and delays."""
        random = np.random.default_rng(0)
        chosen = min((self._settle(random.permutation(len(self._places))) for _ in range(ORDERS)), key=self._cost)
        vector = self._vector.copy()
        mean_delay = np.mean([delay for _, delay in chosen.values()])
        for probe, (place, delay) in chosen.items():
            for axis, shift in enumerate(self._places[probe].shifts[place]):
                self._unknowns.put(vector, shift, Quantity.POSITION, probe, axis)
            self._unknowns.put(vector, self._tick * (delay - mean_delay), Quantity.DELAY, probe)
        return vector

    def _settle(self, order: Ints) -> PlacesAndDelays:
        """The probes are brought in in this `order`, then each is tried again beside all the others."""
        chosen: PlacesAndDelays = {}
        for _ in range(1 + SWEEPS):
            before = dict(chosen)
            for probe in order.tolist():
                chosen.pop(probe, None)
                costs = self._costs(probe, chosen)
                place, delay = np.unravel_index(costs.argmin(), costs.shape)
                chosen[probe] = int(place), int(self._delays[delay]) if chosen else 0
            if chosen == before:
                break
        return chosen

    def _cost(self, chosen: PlacesAndDelays) -> float:
        covariance, inputs = self._joint(chosen)
        surprise = _surprise(covariance, self._log_covariance[np.ix_(inputs, inputs)])
        of_places = sum(self._places[probe].cost[place] for probe, (place, _) in chosen.items())
        of_delays = self._delay_cost(np.array([delay for _, delay in chosen.values()]))
        return float(self._draws * surprise + of_places + of_delays)

    def _delay_cost(self, delays: Ints) -> Floats:
        """Of rigs `(..., probe)`. One early probe makes all the others late, so it needs good evidence."""
        return np.asarray(self._cost_a_tick * (delays - delays.min(-1, keepdims=True)).sum(-1))

    def _costs(self, probe: int, others: PlacesAndDelays) -> Floats:
        """`(place, delay)`, from the probe's window given the others'."""
        places = self._places[probe]
        series = self._series[probe]
        inputs = self._inputs[probe]
        blocks = self._covariances[:, series][..., series][self._lags - self._lags[:, None]]
        covariance = places.weights[:, None, None] @ blocks @ places.weights.mT[:, None, None]
        covariance = covariance.swapaxes(2, 3).reshape(-1, 1, len(inputs), len(inputs))
        covariance += np.diag(self._noise_variance[inputs])
        log = self._log_covariance[np.ix_(inputs, inputs)]
        if others:
            joint, given = self._joint(others)
            whitening = np.linalg.inv(np.linalg.cholesky(joint))
            of_series = self._across(series, self._delays[:, None] + self._lags, others) @ whitening.T
            across = places.weights[:, None, None] @ of_series
            across = across.reshape(len(places.weights), len(self._delays), len(inputs), len(given))
            rows = across.reshape(-1, len(given))
            log_given = whitening @ self._log_covariance[np.ix_(given, given)] @ whitening.T
            shared = (rows @ (whitening @ self._log_covariance[np.ix_(given, inputs)])).reshape(*across.shape[:3], -1)
            covariance = covariance - across @ across.mT
            log = log - shared - shared.mT + (rows @ log_given).reshape(across.shape) @ across.mT
        rigs = np.array([[tried, *(delay for _, delay in others.values())] for tried in self._delays])
        return np.asarray(self._draws * _surprise(covariance, log) + places.cost[:, None] + self._delay_cost(rigs))

    def _across(self, series: Ints, ages: Ints, others: PlacesAndDelays) -> Floats:
        """`(*ages.shape, series, input)`: the covariance of `series`, so many ticks ago, with the others' windows."""
        parts = []
        for other, (place, delay) in others.items():
            block = self._covariances[:, series[:, None], self._series[other]] @ self._places[other].weights[place].T
            by_lag = block[delay + self._lags - ages[..., None]]
            parts.append(by_lag.swapaxes(-3, -2).reshape(*ages.shape, len(series), -1))
        return np.concatenate(parts, -1)

    def _joint(self, chosen: PlacesAndDelays) -> tuple[Floats, Ints]:
        """The covariance of these probes' windows, one probe after another, and which of the log's inputs they are."""
        inputs = np.concatenate([self._inputs[probe] for probe in chosen])
        rows = []
        for probe, (place, delay) in chosen.items():
            of_series = self._across(self._series[probe], delay + self._lags, chosen)
            rows.append((self._places[probe].weights[place] @ of_series).reshape(-1, len(inputs)))
        return np.vstack(rows) + np.diag(self._noise_variance[inputs]), inputs


def _surprise(covariance: Floats, sample_covariance: Floats) -> Floats:
    """Minus the mean Gaussian log-likelihood, for a stack of pairs."""
    distance = np.linalg.solve(covariance, sample_covariance).trace(axis1=-2, axis2=-1)
    return np.asarray((np.linalg.slogdet(covariance)[1] + distance) / 2)
