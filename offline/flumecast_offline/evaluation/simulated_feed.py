"""What a model's instruments would read in a new recording's frames."""

from collections.abc import Callable, Mapping

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Model, Role
from flumecast.model.samples.times import usual_step
from flumecast.model.sensing import channel_noise
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.evaluation.playback import with_plan
from flumecast_offline.probes.signals import Signals
from flumecast_offline.probes.simulated import Frames, has_tolerance, simulate

MOUNTING_STREAM = 102  # joins the seed: these mountings are others than the model was trained on


def simulated_feed(
    model: Model,
    snapshots: Snapshots,
    times: Floats,
    logged: Mapping[str, Signals],
    options: EvaluationOptions,
    note: Callable[[str], None],
) -> Signals:
    """With the instruments' timing, tolerance and noise. Where the PIV has no vector, the sample is missing.

    `logged` has the known inputs, by name.
    """
    manifest = model.manifest
    if manifest.columns(Role.LOGGED):
        raise FlumecastError(f"{model.name} was trained on logged instruments. Give their log as `probe_logs=`.")
    channels = [manifest.channels[column] for column in manifest.columns(Role.PROBE)]
    noise = channel_noise(channels, _training_noise(model, options.condition))
    if options.noise is not None:
        noise = np.full(len(channels), options.noise)
    levels = " to ".join(dict.fromkeys(f"{level:.3g}" for level in (noise.min(), noise.max())))
    mounted = ", in one mounting after another within their tolerance" if has_tolerance(channels) else ""
    note(f"The probes are simulated from the frames, with noise of {levels}{mounted}.")

    def measured_columns(rows: range, cells: Ints) -> Floats:
        return np.vstack([snapshots.measured(block)[:, cells] for block in snapshots.values.blocks(rows)])

    frames = Frames(
        geometry=model.grid,
        fluid=model.runtime.fluid,
        times=times,
        step=usual_step(times),
        period=manifest.memory.settle,  # a little longer than the flow's, which the model does not keep
        columns=measured_columns,
    )
    sensed = simulate(frames, channels, noise, np.random.default_rng([options.seed, MOUNTING_STREAM]))
    by_name = dict(zip((channel.name for channel in channels), sensed.noisy(options.seed).T, strict=True))
    by_name |= {name: signals.at(times)[:, 0] for name, signals in logged.items()}
    sensing = Signals(times, np.column_stack([by_name[each.name] for each in manifest.sensing_channels]), sensed.step)
    samples = model.runtime.whole_samples(sensing.values, options.freestream)
    if manifest.parameter and options.condition:
        value = manifest.parameter.values[model.conditions.index(options.condition)]
        samples[:, manifest.columns(Role.PARAMETER)] = value
    elif manifest.columns(Role.PARAMETER):
        note(
            "The conditions' number is not fed, so it is estimated and the frames are degraded. `condition=` feeds it."
        )
    return Signals(times, with_plan(model, times, samples, sensing), sensed.step)


def _training_noise(model: Model, condition: str | None) -> float:
    levels = np.array(model.manifest.provenance["noise"], float)
    return float(levels[model.conditions.index(condition)] if condition else levels.mean())
