"""Confidence intervals cover the truth of a process whose correlation is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.source import Frames, Source
from flumecast.analysis.statistics.interval import interval_statistics
from support.flows import SOLID

FRAMES = 1000
TRIALS = 15


class Made(Source):
    name = "made"

    def __init__(self, model, estimates):
        self.model = model
        self.frames = Frames(np.arange(len(estimates)), estimates.health, estimates)

    def read(self, spans):
        yield self.frames

    def markers(self):
        return []


@pytest.mark.parametrize(("correlation_time", "least"), [(0.1, 0.92), (10, 0.91), (40, 0.86)])
def test_the_mean_and_the_variance_are_covered(blind, readings, correlation_time, least):
    """Ignoring the correlation would cover about a third at the longer times."""
    random = np.random.default_rng(0)
    frames = blind.estimate(readings[:FRAMES])
    memory = np.exp(-1 / correlation_time)
    modes = blind.runtime.modes().reshape(blind.manifest.n_modes, 2, -1)
    fluid = ~SOLID.ravel()
    truths = {
        "mean_u": blind.mean()[0].ravel(),
        "rms_v": np.linalg.norm(modes[:, 1], axis=0),
        "stress_uv": modes.prod(1).sum(0),
    }
    held = []
    for _ in range(TRIALS):
        noise = random.standard_normal((2 * FRAMES, len(modes)))
        process = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[FRAMES:]
        made = replace(frames, coefficients=process, scale=np.ones(FRAMES), status=0 * frames.status)
        found = interval_statistics(Selection(Made(blind, made)), unresolved=False).fields.statistics
        held.append(
            [(abs(found[name].values - true) <= found[name].half_width)[fluid].mean() for name, true in truths.items()]
        )
    assert least < np.mean(held, 0).min()
    assert np.mean(held, 0).max() < 0.99
