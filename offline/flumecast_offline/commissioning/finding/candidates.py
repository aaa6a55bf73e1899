"""Every point around each probe and every whole delay, with what the training flow would read there."""

from dataclasses import dataclass, replace

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.model import Channel
from flumecast_offline.commissioning.finding.unknowns import USUAL_ANGLE, USUAL_GAIN, USUAL_OFFSET, Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling
from flumecast_offline.probes.mounting import at_speed
from flumecast_offline.probes.response import respond
from flumecast_offline.probes.surroundings import Patch

MOST_PLACES = 100  # around a probe
SERIES = 20  # of each patch: the weaker ones hold detail that is finer than a grid point
FITTED_SAMPLES = 400  # to relate a place's readings to those series, which is exact unless the instrument is signless
MOST_TICKS = 5000  # of the training flow
MEAN_WANDER = 0.5  # of the r.m.s.: how far one stretch's mean lies from the flow's
LENIENCE = 1.5  # on the usual size of a departure


@dataclass(frozen=True)
class PossiblePlaces:
    """Where one probe may be."""

    shifts: Floats  # (place, axis)
    weights: Floats  # (place, channel, series), from its patch's series to its standardised fluctuations
    cost: Floats  # (place,): minus the log of the prior, and of the likelihood of the log's means


def places_of(
    unknowns: Unknowns, vector: Floats, probe: int, scaling: ChannelScaling, log_mean: Floats, stretches: int
) -> PossiblePlaces:
    """`log_mean` `(channel,)` is in the channels' own units, over so many `stretches` of the flow."""
    columns = unknowns.columns[probe]
    channels = _on_training_clock(unknowns, vector, probe)
    shifts: Floats = np.zeros((1, 0))
    cost = np.zeros(1)
    if described := unknowns.channels[columns[0]].place:
        places = unknowns.places_around(probe)
        places = places[:: 1 + (len(places) - 1) // MOST_PLACES]
        shifts = places - described
        channels = [channel.model_copy(update={"x": x, "y": y}) for x, y in places for channel in channels]
        cost = np.square(shifts / (LENIENCE * unknowns.usual_of(Quantity.POSITION, probe))).sum(1) / 2

    deviation = scaling.deviation[columns]
    fitted = _regressed(unknowns, probe, channels).reshape(len(shifts), len(columns), -1) / deviation[:, None]
    found = log_mean[columns] / deviation
    of_mounting = USUAL_OFFSET**2 + (USUAL_GAIN**2 + np.radians(USUAL_ANGLE) ** 2) * np.square(found).sum()
    variance = MEAN_WANDER**2 / stretches + LENIENCE**2 * of_mounting
    cost += np.square(fitted[..., 0] - found).sum(1) / variance / 2
    return PossiblePlaces(shifts, fitted[..., 1 : 1 + SERIES], cost)


def _regressed(unknowns: Unknowns, probe: int, channels: list[Channel]) -> Floats:
    """`(channel, 1 + series)`: the readings' mean, and their weights on the patch's series."""
    patch: Patch = unknowns.surroundings.patches[probe]
    series = patch.series[np.isfinite(patch.series).all(1)]
    series = series[:: 1 + len(series) // FITTED_SAMPLES]
    readings = replace(patch, series=series).read(unknowns.surroundings.geometry, channels)
    return np.asarray(np.linalg.lstsq(np.column_stack((np.ones(len(series)), series)), readings)[0].T)


def lagged_covariances(unknowns: Unknowns, vector: Floats, stride: int, longest: int) -> tuple[Floats, list[Ints]]:
    """Of all patches' series, `(age, series, series)`, and which series are each probe's.

    The second is older by so many ticks of `stride` samples, up to `longest`. Negative ages count from the end.
    """
    surroundings = unknowns.surroundings
    parts = []
    for probe, patch in enumerate(surroundings.patches):
        series = patch.series[:, :SERIES]
        instruments = _on_training_clock(unknowns, vector, probe)[:1] * series.shape[1]
        parts.append(respond(surroundings.t, series, instruments, surroundings.step)[::stride][-MOST_TICKS:])
    joined = np.nan_to_num(np.hstack(parts)).astype(np.float32)
    older = np.array([joined[age:].T @ joined[: len(joined) - age] for age in range(longest + 1)], float) / len(joined)
    ends = np.cumsum([part.shape[1] for part in parts])
    return np.concatenate((older, older[:0:-1].mT)), np.split(np.arange(ends[-1]), ends[:-1])


def _on_training_clock(unknowns: Unknowns, vector: Floats, probe: int) -> list[Channel]:
    return [at_speed(channel, unknowns.speed(vector)) for channel in unknowns.probe(vector, probe, zero_delay=0)]
