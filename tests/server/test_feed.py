"""The feed socket, through a raw client."""

import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.servers import eventually
from support.sockets import deaf, opened, records, refusal


def gaps(server, run):
    return [(gap["first"], gap["last"]) for gap in server.http.get(f"/v1/runs/{run}/gaps").json()["gaps"]]


def test_hello_describes_the_run(server, run, model):
    with opened(server, run, model="flow", reply="field") as feeder:
        hello = feeder.hello
    assert (hello["next_seq"], hello["digest"], hello["shape"]) == (0, model.digest, list(model.grid.shape))
    assert [channel["name"] for channel in hello["channels"]] == [channel.name for channel in model.channels]
    assert hello["grid"]["x"] == list(model.x)
    assert hello["header_bytes"] % 8 == 0


@pytest.mark.parametrize("size", [1, 7, 200])
def test_streamed_fields_are_the_librarys_however_the_stream_is_cut(server, run, samples, fields, size):
    with opened(server, run, reply="field") as feeder:
        for first in range(0, len(samples), size):
            feeder.feed(samples[first : first + size], first)
        frames = feeder.until_frame(len(samples) - 1)
    assert [frame.seq for frame in frames] == list(range(len(samples)))
    assert_allclose([frame.data for frame in frames], fields, atol=1e-5)


def test_json_without_seq_or_time_is_numbered_at_the_rate(server, run, model, samples):
    rate = 2 * model.rate
    values = samples[:20].copy()
    values[5, 1] = np.nan
    with opened(server, run, reply="coefficients", rate=rate) as feeder:
        for row in values.tolist():
            feeder.send({"values": [None if np.isnan(value) else value for value in row]})
        frames = feeder.until_frame(19)
    expected = model.estimate(values, np.arange(20) / rate)
    assert_allclose([frame.data for frame in frames], expected.coefficients, atol=1e-4)
    assert_array_equal([frame.values for frame in frames], values)
    for name in ("t", "status", "health", "misfit", "uncertainty", "scale", "history", "condition"):
        assert_allclose([getattr(frame, name) for frame in frames], getattr(expected, name), atol=1e-5)
    assert (frames[5].status, frames[5].health[1]) == (1, 1)


def test_points_come_back_for_a_controller(server, run, model, samples):
    x, y = model.x[[-2, -3]] + 0.001, model.y[[1, 2]]
    with opened(server, run, point=[f"{x[0]},{y[0]}", f"{x[1]},{y[1]}"]) as feeder:
        frames = feeder.until_frame(feeder.feed(samples[:9]))
    assert_allclose(
        [f.data for f in frames],
        model.runtime.decode_places(model.estimate(samples[:9]), np.column_stack((x, y))),
        atol=1e-5,
    )


def test_the_default_reply_is_acks_alone(server, run, samples):
    with opened(server, run) as feeder:
        assert feeder.until_ack(feeder.feed(samples)).frames == []
    assert server.http.get(f"/v1/runs/{run}").json()["samples"] == len(samples)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda v: json.dumps({"seq": 1, "values": v[:-1]}), "length"),
        (lambda v: json.dumps({"seq": 1, "values": ["1.5", *v[1:]]}), "valid number"),
        (lambda v: json.dumps({"seq": 1, "values": [True, *v[1:]]}), "valid number"),
        (lambda v: json.dumps({"seq": 1, "values": [np.inf, *v[1:]]}), "infinite"),
        (lambda v: json.dumps({"seq": 1, "values": [1e39, *v[1:]]}), "infinite"),
        (lambda v: json.dumps({"seq": 1, "time": 3, "values": v}), "time"),
        (lambda v: json.dumps({"seq": 1, "t": -1, "values": v}), "must rise"),
        (lambda v: json.dumps({"seq": 1, "t": 1e300, "values": v}), "finite"),
        (lambda v: json.dumps({"seq": -1, "values": v}), "seq"),
        (lambda v: json.dumps({"seq": 2**40, "values": v}), "seq"),
        (lambda v: '{"seq": 1, "values": [', "JSON"),
        (lambda v: "[1, 2]", "object"),
        (lambda v: records([1], [np.nan], [v])[:-1], "length"),
    ],
)
def test_a_bad_sample_is_reported_once_and_becomes_a_gap(server, run, samples, spoil, cause):
    with opened(server, run, reply="coefficients") as feeder:
        feeder.feed(samples[:1])
        feeder.send(spoil(samples[1].tolist()))
        feeder.feed(samples[2:3], 2)
        assert [frame.seq for frame in feeder.until_ack(2).until_frame(2)] == [0, 2]
    (report,) = feeder.said("error") + feeder.said("gap")
    assert cause in report["message"]
    assert gaps(server, run) == [(1, 1)]


def test_a_bad_sample_keeps_its_place_in_an_unnumbered_feed(server, run, samples):
    good = {"values": samples[0].tolist()}
    with opened(server, run, reply="coefficients") as feeder:
        for message in (good, {"values": [1]}, good, "{broken", good):
            feeder.send(message)
        assert [frame.seq for frame in feeder.until_frame(4)] == [0, 2, 4]


def test_noise_between_numbered_samples_costs_none_of_them(server, run, samples):
    with opened(server, run) as feeder:
        feeder.feed(samples[:1])
        feeder.send("noise")
        feeder.until_ack(feeder.feed(samples[1:2], 1))
    assert gaps(server, run) == []


def test_bad_records_in_a_batch_spare_the_rest(server, run, model, samples):
    seqs = [0, 1, 2, 3, 2**63, 5, 6, 7, 10]
    t = np.arange(9) / model.rate
    values = samples[:9].copy()
    values[1, 0] = np.inf
    t[6:8] = t[5]
    with opened(server, run, reply="field") as feeder:
        feeder.send(records(seqs, t, values))
        frames = feeder.until_ack(10).until_frame(10)
    kept = [0, 2, 3, 5, 8]
    assert [frame.seq for frame in frames] == [0, 2, 3, 5, 10]
    assert_allclose([frame.data for frame in frames], model.reconstruct(values[kept], t[kept]), atol=1e-5)
    assert gaps(server, run) == [(1, 1), (4, 4), (6, 7), (8, 9)]
    assert [(gap["first"], gap["last"]) for gap in feeder.said("gap")] == [(8, 9)]
    assert server.http.get(f"/v1/runs/{run}").json()["missing"] == 6


def test_repeats_are_harmless_and_contradictions_are_reported(server, run, samples):
    with opened(server, run, reply="coefficients") as feeder:
        feeder.feed(samples[:5])
        feeder.feed(samples[6:8], 6)
        feeder.feed(samples[2:5], 2)
        feeder.feed(samples[3:4] + 1, 3)
        feeder.feed(samples[5:9], 5)
        assert [frame.seq for frame in feeder.until_ack(8).until_frame(8)] == [0, 1, 2, 3, 4, 6, 7, 8]
        feeder.until(lambda: len(feeder.said("error")) == 2)
    assert [(error["code"], error["seq"]) for error in feeder.said("error")] == [("conflict", 3), ("late", 5)]
    kept = server.http.get(f"/v1/runs/{run}/samples").json()
    assert_array_equal(kept["values"], samples[kept["seq"]])


def test_a_second_feeder_is_refused_but_a_returning_one_takes_over(server, run, samples):
    with opened(server, run, feeder="rig") as old:
        old.until_ack(old.feed(samples[:3]))
        assert refusal(server, run, feeder="other")["code"] == "conflict"
        assert refusal(server, run)["code"] == "conflict"
        with opened(server, run, feeder="rig") as new:
            assert new.hello["next_seq"] == 3
            new.until_ack(new.feed(samples[3:6], 3))
        assert (old.until_closed(), old.said("error")[0]["code"]) == (1008, "replaced")


def test_a_feeder_that_closes_without_waiting_is_recorded(server, run, samples):
    for first in (0, 100):
        with opened(server, run) as feeder:
            assert feeder.hello["next_seq"] == first
            for seq in range(first, first + 100):
                feeder.feed(samples[seq : seq + 1], seq)
    eventually(lambda: server.http.get(f"/v1/runs/{run}").json()["samples"] == 200)


def test_a_feeder_that_never_reads_is_recorded(server, run, many):
    with deaf(server, run, "feed", reply="field") as send:
        for first in range(0, 20_000, 500):
            send(records(range(first, first + 500), [np.nan] * 500, many[first : first + 500]))
        eventually(lambda: server.http.get(f"/v1/runs/{run}").json().get("samples") == 20_000)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"model": "nope"}, "This server has: flow"),
        ({"model": "../flow"}, "no model"),
        ({"reply": "movie"}, "reply"),
        ({"rate": 0}, "rate"),
        ({"replly": "field"}, "replly"),
        ({"point": "1e9,0"}, "outside"),
        ({"reply": "field", "layers": "pressure"}, "no layer"),
    ],
)
def test_a_bad_request_starts_no_run(server, run, query, cause):
    assert cause in refusal(server, run, **query)["message"]
    assert server.http.get(f"/v1/runs/{run}").status_code == 404


@pytest.mark.parametrize("name", ["..", ".hidden", "a%5Cb", "a%00", "a%0A", "x" * 101])
def test_a_run_name_stays_in_its_folder(server, name):
    assert "cannot name a run" in refusal(server, name)["message"]


def test_a_run_keeps_its_rate(server, run):
    with opened(server, run, rate=5):
        pass
    assert "rate 5" in refusal(server, run, rate=6)["message"]
    with opened(server, run) as feeder:
        assert feeder.hello["rate"] == 5


def test_a_feed_too_slow_for_the_memory_is_told_so(server, run, model, samples):
    with opened(server, run, reply="coefficients", rate=model.rate / 1000) as feeder:
        assert feeder.until_ack(feeder.feed(samples[:10])).until_frame(9)[-1].history == 0
    assert not feeder.said("event")[-1]["uses_memory"]
    assert "too slow" in server.http.get(f"/v1/runs/{run}").json()["state"]["cause"]


def test_events_are_sent_recorded_and_listed(server, run, samples):
    with opened(server, run) as feeder:
        feeder.until_ack(feeder.feed(np.concatenate([samples[:100], 100 * samples[100:]])))
    listed = server.http.get(f"/v1/runs/{run}/events").json()["events"]
    assert [{"type": "event", **event} for event in listed] == feeder.said("event")
    assert listed[-1]["status"] == "out_of_range"
    assert server.http.get(f"/v1/runs/{run}/snapshot").headers["X-Flumecast-Status"] == "out_of_range"


def test_a_calibration_for_other_channels_is_refused(server, run):
    with opened(server, run) as feeder:
        feeder.send({"type": "calibration", "calibration": {"channels": ["a"], "probes": []}})
        assert "The calibration is for a" in feeder.until(lambda: feeder.notices).notices[0]["message"]


def test_an_oversized_message_closes_the_socket(server, run):
    with opened(server, run) as feeder:
        feeder.connection.socket.sendall(struct.pack("!BBQ4x", 0x82, 0xFF, 2**24 + 1))
        assert feeder.until_closed() == 1009
