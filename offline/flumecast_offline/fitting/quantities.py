"""Gives flows their known inputs and their outputs, frame by frame: from their logs, or from the frames themselves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.model import Channel, Output
from flumecast.progress import track
from flumecast_offline.flows.flow import Flow, Series
from flumecast_offline.probes.logged import Logged
from flumecast_offline.quantities.gauges import gauge, read_gauges
from flumecast_offline.recipe import Recipe


def with_quantities(flows: Sequence[Flow], logged: Sequence[Logged] | None, recipe: Recipe) -> Sequence[Flow]:
    """`logged` has each flow's logs, if the recipe has any."""
    if not (recipe.inputs or recipe.output_definitions):
        return flows
    inputs = _with_ranges(logged) if logged else ()
    result = []
    for index, flow in enumerate(flows):
        logs = logged[index] if logged else None
        known = Series(inputs, logs.inputs.at(flow.times)) if logs and inputs else None
        outputs = _outputs(flow, logs, recipe) if recipe.output_definitions else None
        result.append(replace(flow, inputs=known, outputs=outputs))
    return result


def _with_ranges(logged: Sequence[Logged]) -> tuple[Channel, ...]:
    """Over all conditions, and only while their frames were taken."""
    values = np.vstack([logs.inputs.values[logs.is_filmed] for logs in logged])
    channels = []
    for channel, column in zip(logged[0].columns.inputs, values.T, strict=True):
        low = float(np.fmin.reduce(column, initial=np.inf))
        high = float(np.fmax.reduce(column, initial=-np.inf))
        if not low < high:
            raise FlumecastError(
                f"The input {channel.name} does not vary during the frames, so what it does cannot be learnt. "
                "Record the flow while it moves through its range."
            )
        channels.append(channel.model_copy(update={"range": (low, high)}))
    return tuple(channels)


def _outputs(flow: Flow, logs: Logged | None, recipe: Recipe) -> Series[Output]:
    """The logged ones first."""
    described = logs.columns.outputs if logs else ()
    values = [logs.outputs.at(flow.times)] if logs and described else []
    mean = np.where(flow.snapshots.fluid, flow.pod.mean, np.nan)
    if gauges := [gauge(each, flow.geometry, mean) for each in recipe.output_definitions if not each.is_logged]:
        pieces = flow.snapshots.values.blocks(range(len(flow.times)))
        blocks = map(flow.snapshots.filled, track(pieces, "Working out the outputs", len(pieces)))
        values.append(read_gauges(gauges, blocks))
        described += tuple(each.output for each in gauges)
    if recipe.freestream and (unknown := [output.name for output in described if output.speed_power is None]):
        raise FlumecastError(
            f"`freestream=` must know how {unknown[0]} grows with the speed. "
            "Give it a speed_power in an [[outputs]] table: 2 for a force, 0 for its coefficient."
        )
    return Series(described, np.hstack(values))
