"""The statistics of the frames in which something holds."""

from dataclasses import replace

import numpy as np

from flumecast.analysis.averages.leading_pair import leading_pair
from flumecast.analysis.averages.phases import MODES, is_marker
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.sequence.source import Frames
from flumecast.analysis.statistics.interval import interval_statistics
from flumecast.analysis.statistics.result import Statistics
from flumecast.arrays import Bools, Floats
from flumecast.errors import FlumecastError


def conditional_average(
    selection: Selection,
    on: str,
    above: float | None = None,
    below: float | None = None,
    *,
    unresolved: bool = True,
    layers: str | None = None,
) -> Statistics:
    """Of the frames under the marker `on`, or those in which a signal or the leading pair's amplitude is in bounds."""
    bounds = [f"{word} {value:g}" for word, value in (("above", above), ("below", below)) if value is not None]
    if is_marker(selection, on):
        if bounds:
            raise FlumecastError(f"{on!r} is a marker, and has no value to be `above=` or `below=`.")
        statistics = interval_statistics(selection.during(on), unresolved=unresolved, layers=layers)
        return replace(statistics, facts={**statistics.facts, "where": f"under the marker {on}"})

    low = -np.inf if above is None else above
    high = np.inf if below is None else below
    if not bounds or not low < high:
        raise FlumecastError(f"Say which values of {on} count: `above=`, `below=`, or both with the first the lower.")
    pair = leading_pair(selection) if on == MODES else None
    signals = Signals(selection.model) if pair else Signals.one(selection.model, on)

    def keep(frames: Frames) -> Bools:
        values: Floats = np.abs(pair.position(frames.estimates)) if pair else signals.read(frames)[:, 0]
        return (values > low) & (values < high)

    statistics = interval_statistics(selection, unresolved=unresolved, layers=layers, keep=keep)
    subject = f"the amplitude of {pair.describe()} over its r.m.s." if pair else on
    return replace(statistics, facts={**statistics.facts, "where": f"such that {subject} is {' and '.join(bounds)}"})
