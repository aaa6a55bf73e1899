"""Small made-up flows with known answers."""

import numpy as np
import xarray as xr

from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train

RATE = 100.0
X, Y = np.linspace(0, 2.3, 24), np.linspace(-0.7, 0.7, 15)
GRID = Grid(components=("u", "v"), x=tuple(X), y=tuple(Y), units=("m/s", "m/s"), length_unit="m")
SOLID = (abs(X - 0.35) < 0.2) & (abs(Y[:, None] - 0.1) < 0.15)


def wake(frames, seed=0, shift=0.0, waves=10, pace=1.0, solid=SOLID):
    """Waves of wandering amplitude and phase that travel past a solid: `(frame, 2, y, x)`, resolved at `RATE`.

    `seed` changes the history but not the kind of flow; `shift` moves the wake sideways, making another condition.
    `pace` multiplies the waves' frequencies.
    """
    shapes, history = np.random.default_rng(1), np.random.default_rng(seed)
    kernel = np.hanning(41) / np.linalg.norm(np.hanning(41))
    fields = np.zeros((frames, 2, len(Y), len(X)))
    for wave in range(waves):
        drive = np.convolve(history.standard_normal((frames + 40, 2)) @ [1, 1j], kernel, "valid")
        frequency = pace * (3 + 0.9 * wave)
        amplitude = 0.1 / (1 + 0.6 * wave) * drive * np.exp(-2j * np.pi * frequency * np.arange(frames) / RATE)
        across = np.exp(-(((Y - shift - shapes.uniform(-0.3, 0.3, (2, 1))) / 0.45) ** 2))[..., None]
        pattern = across * np.exp(1j * ((3 + 1.7 * wave) * X + shapes.uniform(0, 6, (2, 1, 1))))
        fields += (amplitude[:, None, None, None] * pattern).real
    fields[:, 0] += 1 - 0.5 * np.exp(-(((Y[:, None] - shift) / 0.3) ** 2))
    fields[:, 1] += 0.1 * Y[:, None]
    fields[:, :, solid] = np.nan
    return fields.astype(np.float32)


def nonlinear_wake(frames):
    """A flow in which `auto`'s network earns its place."""
    fields = wake(frames, waves=2)
    return fields + 10 * (fields - fields.mean(0)) ** 2


def as_recording(fields, grid=GRID, rate=RATE, name="flow"):
    times = np.arange(len(fields)) / (rate or 1)
    return Recording(name, grid, times, "s" if rate else None, lambda start, stop: fields[start:stop].copy())


def write_netcdf(path, fields, grid=GRID, rate=RATE):
    variables = {
        name: (("time", "y", "x"), fields[:, index], {"units": unit})
        for index, (name, unit) in enumerate(zip(grid.components, grid.units, strict=True))
    }
    axes = {name: (name, np.array(getattr(grid, name)), {"units": grid.length_unit}) for name in "xy"}
    xr.Dataset(variables, axes | {"time": ("time", np.arange(len(fields)) / rate, {"units": "s"})}).to_netcdf(path)
    return path


def relative_error(estimate, truth):
    return float(np.sqrt(np.nansum((estimate - truth) ** 2) / np.nansum((truth - truth.mean(0)) ** 2)))


def fit(fields, folder, grid=GRID, rate=RATE, **recipe):
    """A model trained on `fields`; without a network unless an `effort` is given."""
    return train([as_recording(fields, grid, rate)], Recipe(**{"effort": 0} | recipe), folder / "model")


def probe(model, fields, noise=0.003, seed=0):
    samples = model.read_channels(fields)
    return samples + noise * np.random.default_rng(seed).standard_normal(samples.shape).astype(np.float32)
