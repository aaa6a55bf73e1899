"""What a stream makes of a rig that nobody has commissioned."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from flumecast.model import Doubt, Estimates, Health, Status
from flumecast_offline import train
from flumecast_offline.probes.mounting import Departure
from support.flows import RATE, as_recording, wake
from support.rigs import NOISE, inwards, judged, real_samples

SETTLED = 500  # frames


def causes(model, samples, t):
    stream = model.stream()
    stream.push(samples, t)
    return " ".join(event.cause for event in stream.events())


@pytest.mark.parametrize("noise", [0, NOISE])
def test_a_sound_rig_is_neither_doubted_nor_followed(described, later, noise):
    _, held, excess, frames = judged(described, real_samples(described, later, noise=noise), later, start=100)
    assert not frames.doubt.any()
    assert (frames.scale == 1).all()
    assert held > 0.93
    assert excess == pytest.approx(1, abs=0.2) if noise else excess < 1


def test_a_short_recording_allows_for_the_wandering_that_it_has_not_shown():
    model = train(as_recording(wake(1000)), probes=5, noise=NOISE, effort=0, say=print)
    frames = model.estimate(real_samples(model, wake(4000, seed=22)))
    assert frames.doubt.astype(bool).mean() < 0.005
    assert (frames.widening > 1.5).mean() < 0.05


def test_a_model_of_two_conditions_doubts_no_sound_rig():
    recordings = [as_recording(wake(3000, shift=shift)) for shift in (0, 0.25)]
    model = train(recordings, probes=5, noise=NOISE, conditions=["centred", "aside"], effort=0, say=print)
    frames = model.estimate(real_samples(model, np.vstack((wake(1200, seed=22), wake(1200, seed=24, shift=0.25)))))
    is_recognised = frames.condition == (np.arange(2400) >= 1200)
    assert is_recognised.mean() > 0.9
    assert frames.doubt[is_recognised].astype(bool).mean() < 0.02


@pytest.mark.parametrize("speed", [0.88, 1.12])
def test_another_speed_is_followed(described, later, speed):
    samples = real_samples(described, later)
    t = np.arange(len(later)) / RATE / speed
    error, held, _, frames = judged(described, speed * samples, speed * later, t, start=SETTLED)
    assert frames.scale.mean() == pytest.approx(speed, abs=0.04)
    assert error < 0.4  # it is over 1.2 at the training speed
    assert held > 0.88
    assert not frames.doubt.any()
    assert "training flow's is being followed" in causes(described, speed * samples, t)
    spread = described.runtime.spread(frames[-1:])
    assert np.sqrt(np.nanmean(spread**2)) == pytest.approx(frames.uncertainty[-1], rel=1e-3)


def test_a_common_gain_is_not_called_a_speed(described, later):
    said = causes(described, 1.15 * real_samples(described, later), np.arange(len(later)) / RATE)
    assert "by a speed or a gain" in said
    assert "a speed of" not in said


def test_sluggish_probes_are_doubted_and_widen_the_band(described, later):
    samples = real_samples(described, later, {"all": Departure(lag=0.025)})
    _, _, excess, frames = judged(described, samples, later, start=SETTLED)
    assert (frames.status > Status.OK).mean() > 0.9
    assert np.bincount(frames.doubt).argmax() == Doubt.SLUGGISH
    assert excess < 1.3
    assert "sluggish" in causes(described, samples, np.arange(len(later)) / RATE)


def test_misplaced_probes_are_never_confidently_wrong(described, later):
    rig = {name: Departure(shift=inwards(described, name, (0.3, 0.8))) for name in ("p1", "p3", "p4")}
    _, _, _, frames = judged(described, real_samples(described, later, rig), later, start=SETTLED)
    assert (frames.status > Status.OK).mean() > 0.9
    assert (frames.doubt == Doubt.MISPLACED).mean() > 0.9
    assert frames.widening.mean() > 1.3


def test_the_watch_is_the_same_however_the_samples_are_cut_and_needs_only_the_window(described, later):
    samples = real_samples(described, later) * np.where(np.arange(len(later)) > 200, 1.12, 1)[:, None]
    t = np.cumsum(np.where(np.arange(len(later)) > 200, 1 / 1.12, 1)) / RATE
    whole = described.estimate(samples, t)
    assert whole.scale[-1] > 1.05
    stream = described.stream()
    cuts = np.cumsum(np.random.default_rng(0).integers(1, 9, 200))
    parts = Estimates.join(
        [stream.push(*part) for part in zip(np.split(samples, cuts), np.split(t, cuts), strict=True)]
    )
    recent = t >= t[-1] - described.window
    assert not recent[0]
    for name in ("coefficients", "scale", "uncertainty", "status"):
        np.testing.assert_allclose(getattr(parts, name), getattr(whole, name), atol=1e-4)
        last = getattr(described.estimate(samples[recent], t[recent]), name)[-1]
        np.testing.assert_allclose(last, getattr(whole, name)[-1], atol=1e-4)


def test_the_uncertainty_answers_to_the_frame():
    def gusty(frames, seed):
        fields = wake(frames, seed)
        mean = fields.mean(0)
        return (
            mean + (fields - mean) * np.exp(0.6 * np.sin(np.arange(frames) / 47), dtype=np.float32)[:, None, None, None]
        )

    model = train(as_recording(gusty(3000, 0)), probes=2, noise=NOISE, effort=0, say=print)
    truth = gusty(1000, 5)
    frames = model.estimate(real_samples(model, truth))
    errors = np.sqrt(np.nanmean((model.decode(frames) - truth) ** 2, (1, 2, 3)))
    assert spearmanr(errors[50:], frames.uncertainty[50:]).statistic > 0.6


def test_spikes_are_caught_at_an_advs_rate(later):
    model = train(as_recording(wake(4000)), probes=7, noise=2 * NOISE, probe_rate=RATE / 4, effort=0, say=print)
    truth = later[::4]
    samples = real_samples(model, later, noise=2 * NOISE)[::4]
    random = np.random.default_rng(0)
    is_spike = random.random(samples.shape) < 0.02
    is_spike[:20] = False
    spiked = samples + is_spike * 3 * samples.std(0) * random.choice([-1, 1], samples.shape)
    error, _, _, frames = judged(model, spiked, truth)
    assert (frames.health[is_spike] == Health.SPIKE).mean() > 0.9
    assert frames.health[~is_spike].astype(bool).mean() < 0.005
    assert error < 1.25 * judged(model, np.where(is_spike, np.nan, samples), truth)[0]


@pytest.mark.parametrize("unit", [1000, 0.001])
def test_times_in_another_unit_are_never_ok(described, later, unit):
    frames = described.estimate(real_samples(described, later), unit * np.arange(len(later)) / RATE)[1:]
    assert (frames.status > Status.OK).all()
    assert (frames.doubt == Doubt.RATE).all()
