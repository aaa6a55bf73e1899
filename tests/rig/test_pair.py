"""Slow PIV places the probes, and a short recording with them logging gives their history."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import flumecast
from flumecast import FlumecastError
from flumecast.cli.main import main
from flumecast_offline import pair, train
from flumecast_offline.methods.auto.estimator import ConditionalMean
from flumecast_offline.probes.mounting import Departure
from support.flows import RATE, as_recording, nonlinear_wake, wake, write_netcdf
from support.rigs import NOISE, judged, real_samples, write_log
from support.statistics import energy_ratio

EVERY = 20  # samples to a frame
RIG = {"p1": Departure(gain=100), "p2": Departure(delay=0.02, turn=6)}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    snapshots = np.random.default_rng(0).permutation(wake(10_000)[::EVERY])
    folder = tmp_path_factory.mktemp("first") / "wake"
    return train(as_recording(snapshots, rate=RATE / EVERY), probes=3, noise=NOISE, effort=0, folder=folder, say=print)


@pytest.fixture(scope="module")
def session(first, tmp_path_factory):
    """The paired frames and their log."""
    fields = wake(3000, seed=31)
    log = write_log(tmp_path_factory.mktemp("paired") / "log.csv", first, real_samples(first, fields, RIG))
    return as_recording(fields[::EVERY], rate=RATE / EVERY), log


def test_pairing_gives_history_and_keeps_the_probes(first, session, later):
    paired = pair(first, *session, say=print)
    error, held, _, frames = judged(paired, real_samples(first, later, RIG), later, start=100)
    assert error < 0.6 * judged(first, real_samples(first, later), later)[0]
    assert 0.9 < held < 0.99
    assert not frames.status.any()
    assert paired.manifest.provenance["error"][0] == pytest.approx(error, rel=0.25)
    statistics = flumecast.open_log(paired, real_samples(first, later, RIG)).statistics()
    assert energy_ratio(statistics, later) == pytest.approx(1, abs=0.08)
    assert paired.rate == RATE
    assert [(each.name, each.place) for each in paired.channels] == [(each.name, each.place) for each in first.channels]
    np.testing.assert_array_equal(paired.runtime.modes(), first.runtime.modes())
    with pytest.raises(FlumecastError, match="trained on"):
        paired.score(session[0], probe_logs=session[1])


def test_a_few_frames_do_better_with_the_first_recording_than_alone(first, session, later):
    recording, log = session
    few = as_recording(recording.read(0, 40), rate=RATE / EVERY)
    samples = real_samples(first, later, RIG)
    alone = train(few, probe_logs=log, clock_offset=0, effort=0, say=print)
    errors = [judged(model, samples, later, start=100)[0] for model in (pair(first, few, log, say=print), alone)]
    assert errors[0] < errors[1]


def test_the_first_models_networks_join_the_sum():
    model = train(as_recording(nonlinear_wake(800)), channels=5, effort=1, say=print)
    first = ConditionalMean.exported_as(model.runtime.bundle.graph("estimator", 0))
    assert len(first.networks) == 3
    wider = ConditionalMean(np.zeros((len(first.weights), 2 * first.weights.shape[1]))).plus(first)
    doubled = wider.plus(first)
    usual = model.runtime.conditions[0].inputs
    count = first.weights.shape[1]
    inputs = np.random.default_rng(0).standard_normal((5, 2 * count))
    expected = model.runtime.conditions[0].estimate(inputs[:, :count], np.zeros((5, count), bool), np.zeros(5))[0]
    examples = SimpleNamespace(
        input_centre=np.resize(usual.centre, 2 * count), input_deviation=np.resize(usual.deviation, 2 * count)
    )
    np.testing.assert_allclose(doubled.run(examples, inputs), 2 * expected, atol=1e-3)


def test_another_flow_or_too_few_frames_are_refused(first, session):
    recording, log = session
    with pytest.raises(FlumecastError, match="not of the flow"):
        pair(first, replace(recording, read=lambda start, stop: 1.4 * recording.read(start, stop)), log, say=print)
    with pytest.raises(FlumecastError, match="needs 30"):
        pair(first, as_recording(recording.read(0, 20), rate=RATE / EVERY), log, say=print)
    with pytest.raises(FlumecastError, match="no times"):
        pair(first, as_recording(recording.read(0, 50), rate=None), log, say=print)


def test_the_command(first, session, tmp_path, capsys):
    recording, log = session
    frames = write_netcdf(tmp_path / "paired.nc", recording.read(0, len(recording)), rate=RATE / EVERY)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["pair", str(first.path), str(frames), "--probe-log", str(log), "-o", str(tmp_path / "paired")])
    assert "Cross-validated" in capsys.readouterr().out
    assert flumecast.load(tmp_path / "paired").manifest.memory.has_history
