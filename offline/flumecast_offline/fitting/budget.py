"""The tolerance budget: how much error each fault of mounting adds, and how much a change of speed would.

Each figure is the r.m.s. change of the estimated field over the r.m.s. fluctuation, so it adds to a model's error in
squares. Faults are passed through the estimator's linear part, in the last of the fitted frames.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from flumecast.arrays import Floats
from flumecast.model import Channel, Role
from flumecast.model.sensing import can_move
from flumecast_offline.data.tiles import span
from flumecast_offline.evaluation.scoring import Scores
from flumecast_offline.fitting.condition import FittedCondition
from flumecast_offline.probes.mounting import Departure, departed
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.simulated import Frames

MOST_FRAMES = 2000  # some twenty periods of a well resolved flow
MOST_READINGS = 100_000  # frames times channels
FEWEST_FRAMES = 200  # however many channels there are
# The faults that are tried: small, but well above rounding.
SHIFT = 0.5  # of the points' spacing
TURN = 1.0  # degrees
DELAY = 0.5  # of the time between frames
SPEED_CHANGE = 0.1  # about what a pump is off by from one day to the next
SHOWN_DIGITS = 3
DECIMALS = 12  # what is left beyond them is rounding, as when a probe that measures speed is turned


def tolerance_budget(conditions: Sequence[FittedCondition], scores: Sequence[Scores]) -> JsonValue:
    """For a model's provenance; None if its instruments were logged. Conditions count alike.

    `probes` holds for each the error added per unit of `position` (along every axis), `angle` (degrees), `gain` (a
    share) and, if the frames are time-resolved, `delay`. `speed` is what a flow that is `speed_change` faster adds, to
    a model that does not follow it. `error` is the model's own.
    """
    channels = conditions[0].problem.channels
    if any(channel.role is Role.LOGGED for channel in channels):
        return None
    sensitivities = [_Sensitivity(condition) for condition in conditions]
    squares = [sensitivity.by_fault() for sensitivity in sensitivities]
    faults = [fault for fault in squares[0] if all(fault in of_condition for of_condition in squares)]
    probes: dict[str, JsonValue] = {
        probe: {fault: _root_mean([of_condition[fault][row] for of_condition in squares]) for fault in faults}
        for row, probe in enumerate(dict.fromkeys(channel.probe for channel in _probes(channels)))
    }
    return {
        "error": _root_mean([held_out.error**2 for held_out in scores]),
        "probes": probes,
        "speed_change": SPEED_CHANGE,
        "speed": _root_mean([sensitivity.of_speed() for sensitivity in sensitivities]),
    }


def _probes(channels: Sequence[Channel]) -> list[Channel]:
    return [channel for channel in channels if channel.role is Role.PROBE]


def _root_mean(squares: Sequence[float]) -> float:
    return float(f"{np.sqrt(np.mean(squares)).round(DECIMALS):.{SHOWN_DIGITS}g}")


class _Sensitivity:
    """One condition's square errors, over its square fluctuation."""

    def __init__(self, condition: FittedCondition) -> None:
        problem = condition.problem
        self._flow = problem.flow
        self._channels = _probes(problem.channels)
        self._lags = problem.lags
        self._fit = condition.fit
        self._energy = float(self._fit.basis.variance.sum())
        matrix = self._fit.estimator.matrix
        matrix = matrix[np.tile([channel.role is Role.PROBE for channel in problem.channels], len(self._lags))]
        self._cost = matrix @ self._fit.basis.overlaps @ matrix.T / self._energy  # of a change of inputs, as a form

        count = np.clip(MOST_READINGS // len(self._channels), FEWEST_FRAMES, MOST_FRAMES)
        examples = self._fit.examples
        self._times = examples.times[-count:]
        first = self._flow.times.searchsorted(self._times[0] - self._lags[-1] - self._flow.timescale.step)
        self._rows = range(int(first), int(examples.frames[-1]) + 1)
        probe_of_input = np.tile([channel.probe for channel in self._channels], len(self._lags))
        self._inputs_by_probe = [np.flatnonzero(probe_of_input == probe) for probe in dict.fromkeys(probe_of_input)]

    def by_fault(self) -> dict[str, Floats]:
        """Per square unit of each, `(probe,)`."""
        flow = self._flow
        places = np.array([channel.place for channel in self._channels])
        extents = np.ptp(flow.geometry.positions(), axis=0)
        distance = SHIFT * (extents[extents > 0].prod() / flow.geometry.n_points) ** (1 / np.count_nonzero(extents))
        turned = [departed(channel, Departure(turn=TURN)) for channel in self._channels]
        moved = [self._moved(places, shift) for shift in distance * np.eye(places.shape[1])]
        delay = DELAY * flow.timescale.step
        late = [departed(channel, Departure(delay=delay)) for channel in self._channels]
        rigs = [self._channels, turned, late, *moved]
        as_described, as_turned, as_late, *as_moved = Frames.of(flow).read(rigs, self._rows)

        squares = {
            "position": np.sum([self._by_probe(values - as_described) for values in as_moved], 0) / distance**2,
            "angle": self._by_probe(as_turned - as_described) / TURN**2,
        }
        if flow.timescale.resolved:
            squares["delay"] = self._by_probe(as_late - as_described) / delay**2
        return squares | {"gain": self._by_probe(as_described)}

    def of_speed(self) -> float:
        """A faster flow is the same one with larger velocities and a shorter time scale."""
        fit = self._fit
        examples = fit.examples
        speed = 1 + SPEED_CHANGE
        usual = examples.signals.at(self._times, self._lags)
        hurried = examples.signals.at(self._times, self._lags * speed)
        hurried = np.where(np.isnan(hurried), usual, hurried)
        # At the training speed, the estimate differs from the usual one by `changes @ modes + shortfall * mean`.
        shortfall = 1 / speed - 1
        changes = (hurried - usual - shortfall * examples.input_centre) @ fit.estimator.matrix
        steady = changes.mean(0) @ fit.basis.modes + shortfall * fit.basis.mean
        unsteady = changes - changes.mean(0)
        square = np.square(steady).sum() + np.vdot(unsteady @ fit.basis.overlaps, unsteady) / len(changes)
        return float(square / self._energy)

    def _moved(self, places: Floats, shift: Floats) -> list[Channel]:
        """By `shift`, or the other way where a solid or an edge is in the way."""
        forward, backward = (can_move(self._flow.geometry, self._flow.fluid, places, way) for way in (shift, -shift))
        signs = np.select([forward, backward], [1, -1])
        return [
            departed(channel, Departure(shift=tuple(sign * shift)))
            for channel, sign in zip(self._channels, signs, strict=True)
        ]

    def _by_probe(self, change: Floats) -> Floats:
        """What it costs if one probe at a time has that `change` of its readings, `(frame, channel)`."""
        signals = Signals(self._flow.times[span(self._rows)], change, self._flow.timescale.step)
        windows = np.nan_to_num(signals.at(self._times, self._lags))
        costs = [
            np.vdot(windows[:, inputs] @ self._cost[np.ix_(inputs, inputs)], windows[:, inputs])
            for inputs in self._inputs_by_probe
        ]
        return np.maximum(costs, 0) / len(windows)
