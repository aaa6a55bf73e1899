"""The watch socket, through a raw client."""

import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

from flumecast.model.geometry.derived import vorticity
from support.servers import serving
from support.sockets import deaf, opened, refusal


def test_a_late_watcher_starts_with_the_latest_frame(server, recorded, fields):
    with opened(server, "recorded", "watch") as watcher:
        (frame,) = watcher.until_frame(0)
        beat = watcher.until(lambda: watcher.said("heartbeat")).said("heartbeat")[0]
    assert (frame.seq, frame.skipped) == (len(fields) - 1, 0)
    assert_allclose(frame.data, fields[-1], atol=1e-5)
    assert (beat["live"], beat["acked"], beat["fault"]) == (False, len(fields) - 1, None)


def test_a_watcher_may_come_before_its_run(server, run, samples, fields):
    with opened(server, run, "watch") as watcher:
        assert server.http.get(f"/v1/runs/{run}").status_code == 404
        with opened(server, run) as feeder:
            feeder.feed(samples[:1])
            assert_allclose(watcher.until_frame(0)[0].data, fields[0], atol=1e-5)


def test_layers_box_and_stride(server, recorded, model, samples, fields):
    box = ",".join(map(str, [model.x[2], model.x[9], model.y[1], model.y[6]]))
    with opened(server, "recorded", "watch", layers="v,vorticity,uncertainty", box=box, stride=2) as watcher:
        (frame,) = watcher.until_frame(0)
    whole = np.stack([fields[-1, 1], vorticity(model.grid, fields[-1]), *model.uncertainty(samples)[-1]])
    assert watcher.hello["layers"] == ["v", "vorticity", "uncertainty_u", "uncertainty_v"]
    assert watcher.hello["x"] == list(model.x[2:10:2])
    assert_allclose(frame.data, whole[:, 1:7:2, 2:10:2], atol=1e-4)


def test_replay_goes_live_without_a_duplicate_or_a_hole(server, run, model, many):
    with opened(server, run) as feeder:
        feeder.until_ack(feeder.feed(many[:1000]))
        with opened(server, run, "watch", reply="coefficients", from_=3) as watcher:
            for first in range(1000, 1500, 5):
                feeder.feed(many[first : first + 5], first)
            frames = watcher.until_frame(1499)
    assert [frame.seq for frame in frames] == list(range(3, 1500))
    assert_allclose([frame.data for frame in frames], model.estimate(many[:1500]).coefficients[3:], atol=1e-4)


def test_a_paced_replay_takes_its_time(server, recorded, model, samples):
    speed = len(samples) / model.rate / 0.5
    started = time.monotonic()
    with opened(server, "recorded", "watch", reply="coefficients", from_=0, speed=speed, rate=20) as watcher:
        frames = watcher.until_frame(len(samples) - 1)
    assert time.monotonic() - started > 0.45
    assert len(frames) + sum(frame.skipped for frame in frames) == len(samples) > 4 * len(frames)


def test_a_slow_watcher_skips_to_the_newest_and_is_told(server, run, samples):
    with opened(server, run) as feeder, opened(server, run, "watch", ahead=1) as watcher:
        feeder.feed(samples[:1])
        watcher.until_frame(0)
        feeder.until_ack(feeder.feed(samples[1:], 1))
        time.sleep(0.3)  # until those frames are stale
        watcher.send({"type": "seen"})
        assert [(frame.seq, frame.skipped) for frame in watcher.until_frame(1)] == [(0, 0), (199, 198)]


def test_a_rate_thins_the_frames(server, run, samples):
    with opened(server, run) as feeder, opened(server, run, "watch", rate=10) as watcher:
        started = time.monotonic()
        for seq in range(100):
            feeder.until_ack(feeder.feed(samples[seq : seq + 1], seq))
        frames = watcher.until_frame(99)
        assert len(frames) <= 10 * (time.monotonic() - started) + 2
    assert len(frames) + sum(frame.skipped for frame in frames) == 100


def test_a_frame_is_decoded_once_for_everybody(server, run, samples, metric):
    with ExitStack() as stack:
        feeder = stack.enter_context(opened(server, run, reply="field"))
        watchers = [stack.enter_context(opened(server, run, "watch")) for _ in range(5)]
        before = metric(server, "frames_decoded_total")
        for seq in range(10):
            feeder.feed(samples[seq : seq + 1], seq)
            for reader in (feeder, *watchers):
                reader.until_frame(seq)
    assert metric(server, "frames_decoded_total") - before == 10


@pytest.mark.parametrize(
    ("query", "cause"),
    [({"reply": "ack"}, "reply"), ({"speed": 1}, "from"), ({"box": "1,2"}, "x0,x1,y0,y1"), ({"stride": 0}, "stride")],
)
def test_a_bad_request_is_explained(server, recorded, query, cause):
    assert cause in refusal(server, "recorded", "watch", **query)["message"]


def test_viewers_that_never_read_cost_no_memory_and_hold_nothing_up(models, tmp_path, many):
    def feed(seqs):
        for first in seqs:
            feeder.until_ack(feeder.feed(many[:1000], first))
        return psutil.Process(server.process.pid).memory_info().rss

    with (
        serving(models, tmp_path) as server,
        opened(server, "run") as feeder,
        deaf(server, "run", "watch"),
        deaf(server, "run", "watch", from_=0),
    ):
        full = feed(range(0, 80_000, 1000))  # the recent frames have reached their limit
        assert feed(range(80_000, 160_000, 1000)) - full < 10e6
        with opened(server, "run", "watch") as watcher:
            assert watcher.until_frame(0)[0].seq == 159_999
        assert server.stop() == 0
