"""Virtual probes and outputs along time."""

import numpy as np

from flumecast.analysis.labelled import Labelled, Variable, model_facts, time_unit
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.sequence.source import Frames
from flumecast.analysis.sequence.thinning import Thinning
from flumecast.errors import FlumecastError
from flumecast.model.samples.datasets import output_columns


def series(selection: Selection, signals: Signals, every: int = 1) -> Labelled:
    """`signals` and every output, in one frame of `every`. Untrusted frames stay, and `status` tells which they are."""
    model = selection.model
    if not (len(signals) or model.outputs):
        raise FlumecastError("Give at least one point, as x,y: this model has no outputs.")
    no_samples = np.empty((0, len(model.channels)), np.float32)
    pieces = [_variables(Frames(np.empty(0, np.int64), no_samples, model.estimate(no_samples)), signals)]
    thinning = Thinning(every)
    for frames in selection:
        pieces.append(_variables(frames[thinning.rows(len(frames))], signals))
    variables = {
        name: first._replace(values=np.concatenate([piece[name].values for piece in pieces]))
        for name, first in pieces[0].items()
    }
    coordinates = {"t": variables.pop("t"), **signals.coordinates()}
    return Labelled(coordinates, variables, {"run": selection.source.name, **model_facts(model)})


def _variables(frames: Frames, signals: Signals) -> dict[str, Variable]:
    """Each is a copy, since a view would keep all that was thinned out in memory."""
    model = signals.model
    variables = {
        "t": Variable(("t",), frames.t.copy(), time_unit(model)),
        "seq": Variable(("t",), frames.seq.astype(np.int64)),
        "status": Variable(("t",), frames.estimates.status.copy()),
    }
    units = signals.layers | signals.named
    for name, values in signals.split(signals.read(frames)).items():
        variables[name] = Variable(("t", "point")[: values.ndim], values, units[name])
    for name, (column, attributes) in output_columns(model.manifest, frames.estimates).items():
        variables[name] = Variable(("t",), column.copy(), attributes.get("units", ""))
    return variables
