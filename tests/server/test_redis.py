"""The Redis stream, and replicas."""

import io
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from redis import Redis

from support.servers import eventually, serving
from support.sockets import opened, refusal


def streamed(redis, channels):
    """The samples in the stream, read as docs/protocol.md says."""
    with Redis.from_url(redis.url, protocol=2) as client:
        entries = client.xrange("flumecast:run:run")
    layout = [("seq", "<u8"), ("t", "<f8"), ("values", "<f4", channels)]
    return np.frombuffer(b"".join(fields[b"samples"] for _, fields in entries), layout), entries


def snapshot(server, **query):
    reply = server.http.get("/v1/runs/run/snapshot", params=query | {"format": "npy"})
    return np.load(io.BytesIO(reply.raise_for_status().content))


@pytest.fixture
def owner(models, tmp_path, redis):
    with serving(models, tmp_path / "owner", "--redis", redis.url, "--redis-megabytes", "0.5") as server:
        yield server


@pytest.fixture
def replica(tmp_path, redis):
    empty = tmp_path / "no-models"
    empty.mkdir()
    with serving(empty, tmp_path / "replica", "--redis", redis.url) as server:
        yield server


def test_the_stream_holds_samples_and_coefficients_within_its_bytes(owner, redis, model, many):
    with opened(owner, "run") as feeder:
        for first in range(0, 10_000, 100):
            feeder.until_ack(feeder.feed(many[first : first + 100], first))
    eventually(lambda: 9999 in streamed(redis, many.shape[1])[0]["seq"])
    kept, entries = streamed(redis, many.shape[1])
    assert 0.3e6 < sum(len(value) for _, fields in entries for value in fields.values()) < 0.5e6
    assert_array_equal(kept["values"], many[10_000 - len(kept) : 10_000])
    coefficients = np.frombuffer(b"".join(fields[b"coefficients"] for _, fields in entries), "<f4")
    assert_allclose(coefficients, model.estimate(many[:10_000]).coefficients[-len(kept) :].ravel(), atol=1e-4)


def test_a_replica_serves_a_run_fed_elsewhere(owner, replica, model, many):
    values = many[:5200].copy()
    values[5010:, 0] = np.nan
    expected = model.estimate(values)
    with opened(owner, "run") as feeder:
        feeder.until_ack(feeder.feed(values[:5000]))
        eventually(lambda: replica.http.get("/v1/runs/run").json().get("samples") == 5000)
        with opened(replica, "run", "watch", reply="coefficients", from_=0) as watcher:
            feeder.feed(values[5000:], 5000)
            frames = watcher.until_frame(5199)
        assert [frame.seq for frame in frames] == list(range(5200))
        assert_allclose([frame.data for frame in frames], expected.coefficients, atol=1e-4)
        assert watcher.said("event")[-1]["channels"][model.channels[0].name] == "missing"
        assert [(info["live"], info["owner"]) for info in replica.http.get("/v1/runs").json()["runs"]] == [
            (True, owner.url)
        ]
    for query, seq in [({}, 5199), ({"seq": 3}, 3), ({"t": 7 / model.rate}, 7)]:
        assert_allclose(snapshot(replica, **query), model.decode(expected[seq : seq + 1])[0], atol=1e-5)
    assert_allclose(snapshot(replica, layers="uncertainty"), model.runtime.spread(expected[-1:])[0], atol=1e-5)
    for path in ("events", "samples?last=5", "statistics"):
        assert replica.http.get(f"/v1/runs/run/{path}").json() == owner.http.get(f"/v1/runs/run/{path}").json()
    assert owner.url in refusal(replica, "run")["message"]
    assert replica.http.patch("/v1/runs/run", json={"notes": "seen"}).json()["notes"] == "seen"

    owner.kill()
    assert_allclose(snapshot(replica), model.decode(expected[-1:])[0], atol=1e-5)
    assert replica.http.get("/v1/runs/run/snapshot?seq=4").status_code == 503
    owner.start()
    with opened(replica, "run", "watch") as watcher:
        assert replica.http.delete("/v1/runs/run").status_code == 204
        assert (watcher.until_closed(), watcher.said("error")[-1]["code"]) == (1008, "deleted")
    assert replica.http.get("/v1/runs").json()["runs"] == owner.http.get("/v1/runs").json()["runs"] == []


def test_with_redis_killed_the_feed_goes_on_and_the_stream_catches_up(owner, replica, redis, samples):
    with opened(owner, "run") as feeder, opened(owner, "run", "watch", from_=0) as local:
        with opened(replica, "run", "watch", from_=0) as remote:
            remote.until_frame(feeder.feed(samples[:50]))
            redis.kill()
            local.until_frame(feeder.feed(samples[50:150], 50))
            feeder.until_ack(149)
            eventually(lambda: owner.http.get("/health/ready").raise_for_status().json()["redis"] == "down")
            remote.until(lambda: any("Redis" in (beat["fault"] or "") for beat in remote.said("heartbeat")))
            redis.start()
            frames = remote.until_frame(feeder.feed(samples[150:], 150))
        assert [frame.seq for frame in frames] == list(range(200))
    assert_array_equal(streamed(redis, samples.shape[1])[0]["values"], samples)
    assert owner.http.get("/health/ready").json()["redis"] == "up"

    owner.kill()
    owner.start()
    with opened(owner, "run") as feeder:
        feeder.until_ack(feeder.feed(samples[:1], 200))
    eventually(lambda: streamed(redis, samples.shape[1])[0]["seq"].tolist() == list(range(201)))
    with Redis.from_url(redis.url) as client:
        assert json.loads(client.hget("flumecast:runs", "run"))["owner"] == owner.url


def test_markers_are_set_and_used_through_a_replica(owner, replica, samples):
    with opened(owner, "run") as feeder:
        feeder.until_ack(feeder.feed(samples))
    eventually(lambda: replica.http.get("/v1/runs/run").json().get("samples") == len(samples))
    added = replica.http.post("/v1/runs/run/markers", json={"name": "flap on", "start": 0.495}).json()
    assert (
        owner.http.get("/v1/runs/run/markers").json()
        == replica.http.get("/v1/runs/run/markers").json()
        == {"markers": [added]}
    )
    here, there = (
        each.http.get("/v1/runs/run/statistics?marker=flap on&layers=rms_u").json() for each in (owner, replica)
    )
    assert here["frames"] == there["frames"] == 150
    assert_allclose(np.array(here["field"], float), np.array(there["field"], float), rtol=1e-4)
    assert replica.http.delete(f"/v1/runs/run/markers/{added['id']}").status_code == 204
    assert replica.http.get("/v1/runs/run/statistics?marker=flap on").status_code == 404
