"""Training on logged instruments, on several conditions, and for another speed."""

import re
from dataclasses import replace

import numpy as np
import pytest

from flumecast import FlumecastError
from flumecast.model import Status
from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train
from support.flows import RATE, as_recording, fit, probe, relative_error, wake

LONG = wake(9000)


def instruments(fields):
    """Two hot wires and two pressure-like signals: none is a component of the field."""
    speed = np.hypot(fields[:, 0], fields[:, 1])
    return np.column_stack(
        (speed[:, 5, 8], speed[:, 9, 17], 100 - 500 * speed[:, 7, 12] ** 2, 40 * fields[:, 1, 8, 21])
    )


def write_log(path, fields, offset):
    rows = np.column_stack((np.arange(len(fields)) / RATE + offset, instruments(fields)))
    np.savetxt(path, rows, delimiter=",", header="time,wire1,wire2,tap1,tap2", comments="")
    return path


def test_slow_piv_and_a_fast_log_give_a_time_resolved_field(tmp_path, unseen):
    log, notes = write_log(tmp_path / "log.csv", LONG, 12.0), []
    slow = as_recording(LONG[137::20], rate=RATE / 20)
    model = train([slow], Recipe(probe_logs=(log,), effort=0), tmp_path / "m", say=notes.append)
    offset = float(re.search(r"PIV time ([+-][\d.]+)", "".join(notes))[1])
    assert offset == pytest.approx(13.37, abs=0.5 / RATE)
    assert [channel.name for channel in model.channels] == ["wire1", "wire2", "tap1", "tap2"]
    assert model.rate == pytest.approx(RATE)
    samples = instruments(unseen)
    live, alone = (model.reconstruct(samples, np.arange(600) * step) for step in (1 / RATE, 1000))
    assert relative_error(live[60:], unseen[60:]) < 0.8 * relative_error(alone, unseen)


def test_a_log_in_seconds_is_aligned_with_frames_in_milliseconds(tmp_path):
    log, notes = write_log(tmp_path / "log.csv", LONG, 12.0), []
    log.write_text(log.read_text().replace("time,", "time [s],"))
    slow = replace(as_recording(LONG[137::20], rate=RATE / 20 / 1000), time_unit="ms")
    model = train([slow], Recipe(probe_logs=(log,), effort=0), say=notes.append)
    offset = float(re.search(r"PIV time ([+-][\d.]+) ms", "".join(notes))[1])
    assert offset == pytest.approx(13370, abs=500 / RATE)
    assert model.rate == pytest.approx(RATE / 1000)


def test_a_log_of_another_experiment_is_refused(tmp_path):
    log = write_log(tmp_path / "log.csv", wake(9000, seed=5), 0)
    with pytest.raises(FlumecastError, match="At no clock offset"):
        train([as_recording(LONG[::20], rate=RATE / 20)], Recipe(probe_logs=(log,)), tmp_path / "m")


def test_conditions_are_recognised_and_as_good_as_alone(tmp_path):
    def condition(shift, frames, seed):
        fields = wake(frames, seed, shift)
        fields[:, :, 0 if shift > 0 else -1, :4] = np.nan
        return fields

    shifts = {"low": -0.2, "high": 0.2}
    recordings = [as_recording(condition(shift, 1200, 1)) for shift in shifts.values()]
    model = train(recordings, Recipe(channels=8, effort=0, conditions=tuple(shifts)), tmp_path / "both")
    assert model.conditions == ("low", "high")
    for index, shift in enumerate(shifts.values()):
        truth, alone = condition(shift, 400, 2), fit(condition(shift, 1200, 1), tmp_path, channels=8)
        frames = model.estimate(probe(model, truth))[50:]
        assert (frames.condition == index).all()
        fields = model.decode(frames)
        assert (np.isnan(fields) == np.isnan(truth[50:])).all()
        own = relative_error(alone.reconstruct(probe(alone, truth))[50:], truth[50:])
        assert relative_error(fields, truth[50:]) < 1.1 * own + 0.01
    switching = np.concatenate([probe(model, condition(shift, 200, 3)) for shift in shifts.values()])
    stream = model.stream()
    parts = [stream.push(switching[i : i + 7], np.arange(i, min(i + 7, 400)) / RATE) for i in range(0, 400, 7)]
    np.testing.assert_array_equal(np.concatenate([p.condition for p in parts]), model.estimate(switching).condition)
    assert stream.events()[-1].condition == "high"


def test_a_free_stream_channel_rescales_velocity_and_time(tmp_path, unseen):
    model = fit(wake(1500), tmp_path, channels=6, freestream=1.0)
    samples, t = probe(model, unseen), np.arange(600) / RATE
    assert model.channels[-1].name == "freestream"
    usual, faster = model.reconstruct(samples, t), model.estimate(1.6 * samples, t / 1.6)
    np.testing.assert_allclose(model.decode(faster), 1.6 * usual, atol=5e-3)
    assert (faster.status == Status.OK).all()
    np.testing.assert_allclose(model.runtime.spread(faster)[-1], 1.6 * model.uncertainty(samples, t)[-1], rtol=5e-3)
