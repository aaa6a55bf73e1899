"""An event names the true cause or none: a wrong early guess counts too."""

import numpy as np
import pytest

from flumecast.model import Health
from flumecast.model.trust.causes import UNFAMILIAR
from flumecast.model.trust.causes.inquiry import UNLIKE
from flumecast_offline.training import train
from support.flows import RATE, as_recording, probe, wake

ONSET = 200
# What is seen, or what the runtime does.
SYMPTOMS = (
    UNLIKE,
    "is being followed",
    "jumped",
    "disagrees with the others",
    "hardly fluctuates",
    "not in use",
    UNFAMILIAR,
)
LATER = wake(600, seed=12)


def named(model, healthy, faulty):
    """Every phrase of every event that is more than a symptom."""
    stream = model.stream()
    stream.push(np.vstack((healthy[:ONSET], faulty[ONSET:])), np.arange(len(healthy)) / RATE)
    phrases = {phrase for event in stream.events() for phrase in event.cause.split("; ")}
    return {phrase for phrase in phrases if phrase and not phrase.endswith(SYMPTOMS)}


def scaled(columns, factor):
    return lambda samples: samples * np.where(np.isin(np.arange(samples.shape[1]), columns), factor, 1)


def spiky(samples):
    random = np.random.default_rng(0)
    return samples + (random.random(samples.shape) < 0.02) * 8 * samples.std(0)


def late(samples):
    return np.column_stack((samples[:, :2], np.roll(samples[:, 2:4], 7, 0), samples[:, 4:]))


@pytest.fixture(scope="module")
def taps(model, tmp_path_factory):
    """A model of logged signals without a mean, and later samples of them."""
    fields = wake(1500)
    signals = probe(model, fields)
    log = tmp_path_factory.mktemp("taps") / "taps.csv"
    rows = np.column_stack((np.arange(1500) / RATE, signals - signals.mean(0)))
    np.savetxt(log, rows, delimiter=",", header=",".join(["time", *(f"tap{n}" for n in range(8))]), comments="")
    logged = train([as_recording(fields)], probe_logs=log, clock_offset=0, effort=0, say=lambda _: None)
    return logged, probe(model, LATER) - signals.mean(0)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (scaled(range(8), 100), "every value is about 100 times"),
        (scaled(range(8), 0.1), "every value is about 0.1 times"),
        (scaled([2, 3], 100), "every channel of p2 is about 100 times"),
        (scaled([2, 3], 0.01), "every channel of p2 is about 0.01 times"),
        (scaled([3], 0.001), "p2_v is about 0.001 times"),
        (scaled([1, 3, 5, 7], -1), "every v channel seems to have the wrong sign"),
        (lambda samples: samples[:, [2, 3, 0, 1, 4, 5, 6, 7]], "p1 and p2 seem to be swapped"),
        (lambda samples: samples[:, [1, 0, 3, 2, 5, 4, 7, 6]], "the u and v channels seem to be swapped"),
        (late, "p2 seems about 0.07"),
        (spiky, "spiked"),
    ],
)
def test_only_the_true_cause_is_named(model, fault, cause):
    healthy = probe(model, LATER)
    causes = named(model, healthy, fault(healthy))
    assert causes
    assert all(cause in each for each in causes), causes


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (scaled([3], 0.01), "tap3 is about 0.01 times"),
        (scaled([3], 100), "tap3 is about 100 times"),
        (scaled(range(8), 0.01), "every value is about 0.01 times"),
        (lambda samples: 0.003 * np.random.default_rng(0).standard_normal(samples.shape), "still water"),
        (spiky, "spiked"),
    ],
)
def test_signals_without_a_mean_are_told_apart_too(taps, fault, cause):
    model, healthy = taps
    causes = named(model, healthy, fault(healthy))
    assert causes
    assert all(cause in each for each in causes), causes


@pytest.mark.parametrize(
    "fault",
    [
        scaled([3], 3),
        lambda samples: samples + 0.5 * (np.arange(8) == 3),
        lambda samples: np.where(
            np.arange(8) == 3, 0.003 * np.random.default_rng(0).standard_normal((600, 1)), samples
        ),
    ],
)
def test_a_fault_that_has_no_name_gets_none(taps, fault):
    model, healthy = taps
    assert model.estimate(fault(healthy)).health[ONSET:, 3].mean() > 1
    assert not named(model, healthy, fault(healthy))


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_lasting_gross_error_disagrees(taps, factor):
    model, healthy = taps
    health = model.estimate(scaled([3], factor)(healthy)).health[100:, 3]
    assert np.mean(health == Health.DISAGREES) > 0.9


@pytest.mark.parametrize(("factor", "rate"), [(1000, "0.1"), (0.001, "1e+05")])
def test_times_in_another_unit_are_asked_about_once(model, factor, rate):
    stream = model.stream()
    t = factor * (np.arange(100) + np.random.default_rng(0).uniform(0, 0.1, 100) * (np.arange(100) > 5)) / RATE
    stream.push(probe(model, LATER[:100]), t)
    (cause,) = (event.cause for event in stream.events() if "time unit" in event.cause)
    assert f"{rate} samples per s where the model has 100" in cause


def test_a_late_clock_is_named_in_a_feed_that_must_be_thinned(model):
    t = np.arange(600 * 20) / 20 / RATE
    healthy = np.column_stack([np.interp(t, np.arange(600) / RATE, values) for values in probe(model, LATER).T])
    stream = model.stream()
    stream.push(np.column_stack((healthy[:, :2], np.roll(healthy[:, 2:4], 7 * 20, 0), healthy[:, 4:])), t)
    assert "p2 seems about 0.07" in stream.events()[-1].cause


def test_a_quiet_flow_is_no_still_water(taps):
    model, healthy = taps
    assert not named(model, healthy, 0.033 * healthy)


def test_a_gap_is_no_other_time_unit(model):
    stream = model.stream()
    stream.push(probe(model, LATER), (np.arange(600) + 5000 * (np.arange(600) > 300)) / RATE)
    assert [event.cause for event in stream.events()] == ["a gap in the samples has emptied the model's memory", ""]


def test_a_cause_is_dropped_when_the_fault_changes(model):
    samples = probe(model, LATER)
    samples[100:300, 2] *= 100
    samples[300:, 4] *= 1000
    stream = model.stream()
    stream.push(samples, np.arange(600) / RATE)
    later = [event.cause for event in stream.events() if event.t > 300 / RATE + model.manifest.memory.settle]
    assert "p3_u is about 1000 times" in later[-1]
    assert not any("about 100 times" in cause for cause in later)
