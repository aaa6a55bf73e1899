"""The made-up wake with a flap that drives part of it, and a balance."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from flumecast_offline.simulator.forcing import forcing
from support.flows import RATE, X, Y, as_recording, wake

DELAYS = (1, 4, 7)  # frames after which each of the flap's shapes answers


@dataclass(frozen=True)
class Forced:
    fields: np.ndarray
    flap: np.ndarray  # in degrees
    lift: np.ndarray

    @property
    def t(self):
        return np.arange(len(self.flap)) / RATE

    @property
    def recording(self):
        return as_recording(self.fields)

    def log(self, path, late=0.0, **columns):
        """Writes the flap, the lift and any other `columns`."""
        table = {"time [s]": self.t + late, "flap [deg]": self.flap, "lift [N]": self.lift} | columns
        table = {name: values for name, values in table.items() if values is not None}
        np.savetxt(path, np.column_stack(list(table.values())), "%.9g", ",", header=",".join(table), comments="")
        return path

    def samples(self, model):
        """With what the flap went on to do as any plan."""
        samples = model.read_channels(self.fields)
        samples += 0.002 * np.random.default_rng(0).standard_normal(samples.shape).astype(np.float32)
        for column, channel in enumerate(model.channels):
            if channel.probe == "flap":
                samples[:, column] = np.interp(self.t + channel.ahead, self.t, self.flap)
        return samples


def forced(frames, seed=0, flap=None):
    flap = 10 * forcing(frames, period=8, seed=seed) if flap is None else np.broadcast_to(flap, frames)
    fields = wake(frames, seed, waves=4)
    for number, delay in enumerate(DELAYS):
        answer = lfilter([0] * delay + [0.5], [1, -0.5], flap)
        shape = np.sin((1 + number) * X + number) * np.cos((1 + number) * Y[:, None])
        fields[:, number % 2] += (0.02 * answer[:, None, None] * shape).astype(np.float32)
    lift = 2 + 0.05 * flap + 4 * fields[:, 1, 4:11, 10:14].mean((1, 2))
    return Forced(fields, flap, lift)
