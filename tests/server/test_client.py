"""The Python clients."""

import asyncio
import socket

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from flumecast.client import AsyncFeeder, AsyncWatcher, Feeder, Watcher, decode, fetch_model
from flumecast.errors import FlumecastError
from flumecast.model import Calibration, Status
from support.servers import eventually, serving


def test_a_control_loop(server, run, samples, fields):
    with Feeder(server.url, run, "flow", "field") as feeder:
        for seq in range(20):
            assert feeder.send(samples[seq]) == seq
            frame = feeder.receive(30)
            assert (frame.seq, frame.status) == (seq, Status.OK)
            assert_array_equal(frame.values, samples[seq])
            assert_allclose(frame.data, fields[seq], atol=1e-5)
        with pytest.raises(TimeoutError):
            feeder.receive(0.01)
    assert feeder.acked == 19


def test_async_feeding_and_watching(server, run, model, samples, fields):
    async def session():
        point = [(model.x[-2], model.y[1])]
        async with (
            AsyncWatcher(server.url, run, start=0, points=point) as watcher,
            AsyncFeeder(server.url, run) as feeder,
        ):
            await feeder.send(samples)
            return [(await watcher.receive(30)).data[:, 0] for _ in samples]

    assert_allclose(asyncio.run(session()), fields[:, :, 1, -2], atol=1e-4)


def test_frames_wait_at_the_server_until_they_are_taken(server, run, many):
    with Feeder(server.url, run, reply="coefficients") as feeder:
        feeder.send(many[:3000])
        feeder.flush(60)
        assert [feeder.receive(30).seq for _ in range(3000)] == list(range(3000))


def test_a_client_decodes_coefficients_for_itself(server, recorded, fields, tmp_path):
    with Watcher(server.url, "recorded", "coefficients", start=190) as watcher:
        frames = [next(watcher) for _ in range(10)]
    for folder in (None, tmp_path / "kept", tmp_path / "kept"):
        assert_allclose(decode(fetch_model(server.url, watcher.hello.digest, folder), frames), fields[190:], atol=1e-5)
    with pytest.raises(FlumecastError, match="no model"):
        fetch_model(server.url, "nope")


def test_a_new_feeder_carries_on_and_is_told_of_conflicts_and_gaps(server, run, samples):
    notices = []
    with Feeder(server.url, run) as feeder:
        feeder.send(samples[:10])
    with Feeder(server.url, run, on_notice=notices.append) as feeder:
        feeder.send(samples[1], seq=0)
        assert feeder.send(samples[10]) == 10
        feeder.send(samples[13], seq=13)
    assert [getattr(notice, "code", notice.type) for notice in notices if notice.type != "event"] == ["conflict", "gap"]


def test_a_calibration_lasts_until_a_feeder_brings_another(server, run, model, samples, fields):
    names = [channel.name for channel in model.channels]
    halved = Calibration(channels=names, probes=[{"channels": [name], "offset": [0], "gain": [0.5]} for name in names])
    with Feeder(server.url, run, reply="field", calibration=halved) as feeder:
        feeder.send(2 * samples[0])
        assert_allclose(feeder.receive(30).data, fields[0], atol=1e-5)
    with Feeder(server.url, run, reply="field") as feeder:
        feeder.send(2 * samples[1])
        assert_allclose(feeder.receive(30).data, fields[1], atol=1e-5)
    with Feeder(server.url, run, reply="field", calibration=Calibration(channels=names, probes=[])) as feeder:
        feeder.send(samples[2])
        assert_allclose(feeder.receive(30).data, fields[2], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda row: {"values": row[:-1]}, "shape"),
        (lambda row: {"values": ["a"] * len(row)}, "cannot be sent"),
        (lambda row: {"values": [row, row], "t": 1}, "2 samples and 1 times"),
        (lambda row: {"values": [row, row], "seq": [4, 4]}, "must rise"),
    ],
)
def test_bad_samples_are_refused_before_they_are_sent(server, run, samples, arguments, cause):
    with Feeder(server.url, run) as feeder:
        with pytest.raises(FlumecastError, match=cause):
            feeder.send(**arguments(samples[0]))
        assert feeder.send(samples[0]) == 0


def recorded_samples(server, run):
    record = server.http.get(f"/v1/runs/{run}/samples").json()
    return record["t"], np.array(record["values"], np.float32)


def test_a_masked_value_is_sent_as_missing(server, run, samples):
    masked = np.ma.array(samples[:3], mask=np.eye(3, samples.shape[1]))
    with Feeder(server.url, run) as feeder:
        feeder.send(masked[0])
        feeder.send(list(masked[1:]))
    assert_array_equal(recorded_samples(server, run)[1], masked.filled(np.nan))


def test_durations_and_dates_are_sent_in_the_models_unit(server, run, samples):
    with Feeder(server.url, run) as feeder:
        feeder.send(samples[:2], np.array([250, 500], "timedelta64[ms]"))
        feeder.send(samples[2], pd.Timedelta(seconds=1))
        feeder.send(samples[3], 2)
        feeder.send(samples[4], np.datetime64("1970-01-01T00:01", "ns"))
    assert recorded_samples(server, run)[0] == [0.25, 0.5, 1, 2, 60]


def test_tables_and_their_rows_are_sent_by_name(server, run, model, samples):
    names = [channel.name for channel in model.channels]
    table = pd.DataFrame(samples[:10], columns=names)[names[::-1]]
    timed = table.set_index(pd.to_timedelta(np.arange(10), "s"))
    with Feeder(server.url, run) as feeder:
        feeder.send(table[:2])
        feeder.send(table[2:4].reset_index(drop=True))
        feeder.send(table.iloc[4])
        feeder.send(xr.DataArray(table.iloc[5]))
        feeder.send(timed[6:8])
        feeder.send(timed[8:].rename_axis("time").to_xarray())
        with pytest.raises(FlumecastError, match=f"no column {names[0]}"):
            feeder.send(table.drop(columns=names[0]))
    t, values = recorded_samples(server, run)
    assert_allclose(t, [*np.arange(6) / model.rate, 6, 7, 8, 9])
    assert_array_equal(values, samples[:10])


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_an_infinite_value_costs_only_its_own_sample(server, run, samples, form):
    values = samples[:3].copy()
    values[1, 0] = np.inf
    with Feeder(server.url, run, on_notice=lambda _: None) as feeder:
        assert feeder.send(form(values)) == 2
    assert server.http.get(f"/v1/runs/{run}/samples").json()["seq"] == [0, 2]


def test_refusals_are_raised_with_their_cause(server, run, samples):
    with pytest.raises(FlumecastError, match="no model 'nope'"), Feeder(server.url, run, "nope"):
        pass
    with pytest.raises(FlumecastError, match="deleted"), Feeder(server.url, run, reply="field") as feeder:
        server.http.delete(f"/v1/runs/{run}?force=true")
        feeder.receive(30)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with (
            pytest.raises(FlumecastError, match="flumecast serve"),
            Feeder(f"127.0.0.1:{unused.getsockname()[1]}", run),
        ):
            pass


def test_clients_ride_out_a_restart_but_not_for_ever(models, tmp_path, samples):
    with serving(models, tmp_path) as server, Watcher(server.url, "run", start=0) as watcher:
        with Feeder(server.url, "run") as feeder:
            feeder.send(samples[:50])
            server.stop()
            eventually(lambda: not feeder.connected)
            feeder.send(samples[50:])
            server.start()
        assert_array_equal([watcher.receive(30).values for _ in samples], samples)
        with pytest.raises(FlumecastError, match="Gave up"), Feeder(server.url, "run", patience=0.2) as feeder:
            server.kill()
            feeder.send(samples[0])
