"""The spectra of some signals over an interval, as a labelled result."""

import numpy as np

from flumecast.analysis.labelled import Labelled, Variable, quantity, time_unit
from flumecast.analysis.sequence.selection import Census, Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.sequence.trace import Trace
from flumecast.analysis.spectra.held_out import coherent_band, judge
from flumecast.analysis.spectra.welch import power_spectrum
from flumecast.analysis.statistics.batches import CONFIDENCE
from flumecast.analysis.statistics.unresolved import MEASURED, UnresolvedTally
from flumecast.errors import FlumecastError
from flumecast.labels import product_unit
from flumecast.model import Model

NOT_MEASURED = "unknown: the training frames did not resolve time, or the model is from an earlier release"


def frequency_unit(model: Model) -> str:
    """Hz, or one over the model's unit of time."""
    unit = time_unit(model)
    if unit == "s":
        return "Hz"
    numerator, per, denominator = unit.partition("/")
    return f"{denominator}/{numerator}" if per else unit and f"1/{unit}"


def spectrum(selection: Selection, signals: Signals, resolution: float | None = None) -> Labelled:
    """For each signal NAME: its density, `NAME_resolved`, `_coherence`, `_peak`, `_coherent_from` and `_coherent_to`.

    Without any signal it is of the outputs.
    """
    from scipy.special import chdtri

    model = selection.model
    if not len(signals):
        signals = Signals(model, names=list(signals.outputs))
    if not len(signals):
        raise FlumecastError("A spectrum needs a point, as x,y, or a channel's name: this model has no outputs.")
    census = Census(selection)
    tally = UnresolvedTally(model)
    with Trace(len(signals)) as trace:
        for frames, durations in selection.trusted(census):
            trace.append(frames.t, durations, signals.read(frames))
            tally.add(frames.estimates, durations)
        power = power_spectrum(trace, resolution)
    frequency = power.frequency
    density, coherence = judge(signals, tally, frequency, power.density)
    peaks = power.peaks()
    bands = np.array([coherent_band(frequency, *each) for each in zip(coherence.T, peaks, strict=True)]).T

    per_time = frequency_unit(model)
    per_frequency = "/Hz" if per_time == "Hz" else f" ({time_unit(model)})"
    variables = {}
    for name, unit in (signals.layers | signals.named).items():
        density_unit = unit and per_time and product_unit(unit, unit) + per_frequency
        parts = {"": (density, density_unit), "_peak": (peaks, per_time)}
        if name in signals.layers or name in signals.outputs:  # a channel is measured
            parts |= {"_resolved": (power.density, density_unit), "_coherence": (coherence, "")}
            parts |= {"_coherent_from": (bands[0], per_time), "_coherent_to": (bands[1], per_time)}
        for ending, (values, its_unit) in parts.items():
            dimensions = ("frequency",) * (values.ndim - 1) + ("point",) * (name in signals.layers)
            variables[name + ending] = Variable(dimensions, signals.split(values)[name].astype(np.float32), its_unit)
    low, high = power.freedom / chdtri(power.freedom, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    variables |= {"ci_low": quantity(low), "ci_high": quantity(high)}
    is_measured = all(model.runtime.conditions[index].held_out_spectra for index in tally.exposures)
    facts = census.facts() | {"segments": power.segments} | {"unresolved": MEASURED if is_measured else NOT_MEASURED}
    coordinates = {"frequency": Variable(("frequency",), frequency, per_time), **signals.coordinates()}
    return Labelled(coordinates, variables, facts)
