"""Outputs through sockets, Redis and the text lines of `flumecast feed`."""

import runpy
import shutil
import socket
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
import redis

from flumecast.client import Feeder, Watcher
from flumecast.errors import FlumecastError
from support.feeding import Feed
from support.flows import relative_error
from support.forced import forced
from support.servers import RedisServer, eventually, serving


@pytest.fixture(scope="module")
def bus():
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="module")
def server(controlled, bundle, bus, tmp_path_factory):
    models = tmp_path_factory.mktemp("served")
    shutil.copytree(controlled.path, models / "wake")
    shutil.copytree(bundle, models / "plain")
    with serving(models, tmp_path_factory.mktemp("record"), "--redis", bus.url) as running:
        yield running


@pytest.fixture(scope="module")
def samples(controlled, trial):
    return trial.samples(controlled)[:40]


@pytest.fixture(scope="module")
def expected(controlled, samples):
    return controlled.estimate(samples)


def test_a_feeder_a_watcher_and_redis_get_the_outputs(server, bus, samples, expected):
    with Feeder(server.url, "loop", "wake", reply="outputs") as feeder:
        assert feeder.hello.channels[-1].range[1] > 9
        for row, sample in enumerate(samples):
            feeder.send(sample)
            frame = feeder.receive(10)
            assert list(frame.outputs) == ["lift", "wake_v"]
            assert frame.outputs["lift"] == pytest.approx(expected.outputs[row, 0], abs=1e-5)
            assert frame.output_uncertainty["wake_v"] == pytest.approx(expected.output_uncertainty[row, 1], rel=1e-3)
    with Watcher(server.url, "loop", "outputs", start=7) as watcher:
        np.testing.assert_allclose(watcher.receive(10).data[0], expected.outputs[7], atol=1e-5)

    with redis.Redis(port=bus.port) as client:

        def published():
            entries = client.xrange("flumecast:run:loop")
            values = np.frombuffer(b"".join(fields[b"outputs"] for _, fields in entries), "<f4").reshape(-1, 2)
            return len(values) == len(samples) and [values]

        np.testing.assert_allclose(eventually(published)[0], expected.outputs, atol=1e-5)


def test_a_model_without_outputs_refuses_that_reply(server):
    with pytest.raises(FlumecastError, match="has no outputs"), Feeder(server.url, "none", "plain", reply="outputs"):
        pass


def line_of(row, sample):
    return ",".join(map(repr, [row / 100, *sample.tolist()])).encode() + b"\n"


def require_line(line, row, expected):
    assert line.endswith(b"\r\n")
    wanted = [row / 100, expected.status[row], *expected.outputs[row], *expected.output_uncertainty[row]]
    np.testing.assert_allclose(np.array(line.split(b","), float), wanted, atol=1e-4)


def test_feed_answers_each_line_by_tcp_before_the_next_is_sent(server, controlled, samples, expected, tmp_path):
    feed = Feed(server, tmp_path)
    with feed.running("tcp:0", "--model", "wake", "--outputs", "tcp:0"):
        ports = [feed.says(rf"{words} tcp:127\.0\.0\.1:(\d+)")[1] for words in ("Listening on", "read at")]
        feed.says("Each line of outputs is: t,status,lift,wake_v,lift_uncertainty,wake_v_uncertainty")
        sending, reading = (socket.create_connection(("127.0.0.1", port), timeout=30) for port in ports)
        with sending, reading, reading.makefile("rb") as lines:
            sending.sendall(",".join(["time", *(channel.name for channel in controlled.channels)]).encode() + b"\n")
            for row, sample in enumerate(samples):
                sending.sendall(line_of(row, sample))
                require_line(lines.readline(), row, expected)


def test_feed_sends_every_line_of_a_log_by_udp_before_it_ends(server, controlled, samples, expected, tmp_path):
    header = ",".join(["time", *(channel.name for channel in controlled.channels)]).encode() + b"\n"
    (tmp_path / "log.csv").write_bytes(header + b"".join(starmap(line_of, enumerate(samples))))
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(0)
        outlet = f"udp:127.0.0.1:{receiver.getsockname()[1]}"
        Feed(server, tmp_path).to_end(tmp_path / "log.csv", "--model", "wake", "--speed", 0, "--outputs", outlet)
        for row in range(40):
            require_line(receiver.recv(1000), row, expected)


@pytest.mark.parametrize(
    ("model", "outlet", "cause"), [("plain", "tcp:0", "has no outputs"), ("wake", "9000", "Write tcp:PORT to listen")]
)
def test_feed_refuses_outputs_that_it_cannot_give(server, tmp_path, model, outlet, cause):
    feed = Feed(server, tmp_path)
    feed.to_end("-", "--model", model, "--outputs", outlet, code=1)
    assert cause in feed.log


class StandIn:
    """A flow that takes no notice of the spin, since the simulated wake would take minutes."""

    def __init__(self, fields):
        self._fields = iter(fields)
        self.spins = []

    def step(self, spin):
        self.spins.append(spin)

    def velocity(self):
        return next(self._fields)


def test_the_example_commands_in_proportion_to_the_estimate_once_its_loop_is_closed(server):
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "damp_wake.py")
    fields = forced(90, seed=2, flap=0.0).fields
    flow = StandIn(fields)
    assert len(list(example["run_loop"](server.url, flow, 50, 40))) == 90
    wake_v = fields[:, 1, 4:11, 10:16].mean((1, 2))
    assert not any(flow.spins[:50])
    assert relative_error(flow.spins[50:], example["GAIN"] * wake_v[49:-1]) < 0.6
