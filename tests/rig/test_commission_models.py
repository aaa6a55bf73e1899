"""Commissioning serves every kind of default model: described instruments, a free stream, several conditions."""

import numpy as np
import pytest

from flumecast.errors import FlumecastError
from flumecast.model import Status
from flumecast_offline import commission, pair, train
from flumecast_offline.probes.mounting import Departure
from flumecast_offline.quantities.gauges import gauge
from flumecast_offline.quantities.options import OutputDefinition
from support.flows import RATE, as_recording, relative_error, wake
from support.rigs import NOISE, inwards, judged, real_samples

MIXED = [
    {"name": "film", "probes": 2, "measures": "speed", "noise": NOISE, "rate": RATE, "kings_law": (1.4, 0.9, 0.45)},
    {"name": "slow", "probes": 3, "noise": 5 * NOISE, "rate": 0.37 * RATE},
]


def moved(model):
    """Across the flow, since this one is the same all along."""
    return {
        "p1": Departure(shift=inwards(model, "p1", (0, 1.8))),
        "p3": Departure(shift=inwards(model, "p3", (0, 1.3)), gain=1.05),
    }


def assert_mended(model, refitted, as_described, as_mounted, truth):
    usual = judged(model, as_described, truth, start=100)[0]
    mounted = judged(model, as_mounted, truth, start=100)[0]
    error, held, _, frames = judged(refitted, as_mounted, truth, np.arange(len(truth)) / RATE, start=100)
    assert error**2 - usual**2 < 0.3 * (mounted**2 - usual**2)
    assert held > 0.88
    assert (frames.status == Status.OK).mean() > 0.9


def test_hot_films_in_volts_beside_slower_probes(trial, later):
    model = train(as_recording(wake(4000)), instruments=MIXED, effort=0, say=print)
    noise = np.array([channel.instrument.noise for channel in model.channels])

    def fed(fields, rig=()):
        clean = real_samples(model, fields, rig, noise=0)
        noises = noise * np.random.default_rng(0).standard_normal(clean.shape)
        sample_numbers = np.cumsum(np.diff(clean, axis=0, prepend=np.nan) != 0, 0) - 1
        return model.runtime.laws.readings(clean + np.take_along_axis(noises, sample_numbers, 0))

    assert not commission(model, fed(trial)).is_refitted
    found = commission(model, fed(trial, moved(model)))
    assert [channel.unit for channel in found.model.channels] == [channel.unit for channel in model.channels]
    assert_mended(model, found.model, fed(later), fed(later, moved(model)), later)


def test_a_free_stream_channel_gives_the_speed(trial, later):
    model = train(as_recording(wake(4000)), probes=5, noise=NOISE, freestream=1, effort=0, say=print)

    def fed(fields, rig=(), speed=1):
        return model.runtime.whole_samples(speed * real_samples(model, fields, rig), speed)

    found = commission(model, fed(trial, moved(model), 1.2), t=np.arange(len(trial)) / RATE / 1.2)
    assert found.speed is None
    assert_mended(model, found.model, fed(later), fed(later, moved(model)), later)


def test_outputs_are_refitted_with_the_field_and_grow_with_the_days_speed(trial, later):
    box = {"name": "box_v", "quantity": "mean", "component": "v", "region": (1.0, 1.5, -0.3, 0.3)}
    model = train(as_recording(wake(4000)), probes=5, noise=NOISE, outputs=[box], effort=0, say=print)
    read = gauge(OutputDefinition(**box), model.grid, model.mean().ravel()).read
    truth = read(later.reshape(len(later), -1))[100:]
    usual = relative_error(model.predict(real_samples(model, later))[100:, 0], truth)

    speed = 1.15
    t = np.arange(len(trial)) / RATE / speed
    refitted = commission(model, speed * real_samples(model, trial, moved(model)), t=t).model
    frames = refitted.estimate(speed * real_samples(model, later, moved(model)), t[: len(later)])[100:]
    assert refitted.outputs == model.outputs
    assert relative_error(frames.outputs[:, 0], speed * truth) < 1.5 * usual
    assert (np.abs(frames.outputs[:, 0] - speed * truth) < 1.96 * frames.output_uncertainty[:, 0]).mean() > 0.88
    with pytest.raises(FlumecastError, match="cannot be paired: it has outputs"):
        pair(model, as_recording(later), "probes.csv")


def test_a_log_of_one_condition_mends_the_other_too(trial):
    recordings = [as_recording(wake(3000, shift=shift)) for shift in (0, 0.25)]
    model = train(recordings, probes=5, noise=NOISE, conditions=["centred", "aside"], effort=0, say=print)
    found = commission(model, real_samples(model, trial, moved(model)))
    aside = wake(1200, seed=22, shift=0.25)
    as_mounted = real_samples(model, aside, moved(model))
    assert_mended(model, found.model, real_samples(model, aside), as_mounted, aside)
