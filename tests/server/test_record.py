"""No acknowledged sample is lost: kills, restarts, a full disk, and models that change."""

import io
import random
import shutil
import sqlite3
import sys
import threading
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flumecast.client import Feeder
from flumecast.model import Calibration
from support.servers import eventually, serving
from support.sockets import opened, refusal


def snapshot(server, run, **query):
    return np.load(io.BytesIO(server.http.get(f"/v1/runs/{run}/snapshot", params=query | {"format": "npy"}).content))


def integrity(server, run):
    with closing(sqlite3.connect(server.data / "runs" / f"{run}.sqlite")) as db:
        return db.execute("PRAGMA integrity_check").fetchone()[0]


def test_eight_kills_lose_and_double_nothing(models, tmp_path, model, many):
    chance = random.Random(0)
    done = threading.Event()

    def feed():
        seq = 0
        while not done.wait(0.02):
            seq = feeder.send(many[seq % 50_000 : seq % 50_000 + 2]) + 1

    with serving(models, tmp_path) as server, Feeder(server.url, "run", reply="coefficients", patience=None) as feeder:
        feeding = threading.Thread(target=feed)
        feeding.start()
        try:
            for _ in range(8):
                before = feeder.acked
                eventually(lambda before=before: feeder.acked > before)
                time.sleep(chance.uniform(0, 0.05))
                server.kill()
                acked = feeder.acked
                server.start()
                assert server.http.get("/v1/runs/run").json()["samples"] > acked
        finally:
            done.set()
            feeding.join()
        feeder.flush(60)
        frames = [feeder.receive(30) for _ in range(feeder.acked + 1)]
        kept = server.http.get("/v1/runs/run/samples").json()
        assert integrity(server, "run") == "ok"
    assert kept["seq"] == [frame.seq for frame in frames] == list(range(len(frames)))
    assert_array_equal(kept["values"], many[: len(frames)])
    assert_allclose([frame.data for frame in frames], model.estimate(many[: len(frames)]).coefficients, atol=1e-4)


def test_after_sigterm_everything_reads_as_it_was_streamed(models, tmp_path, model, samples):
    names = [channel.name for channel in model.channels]
    probes = [{"channels": names[:1], "offset": [0.5], "gain": [2]}]
    calibration = Calibration(channels=names, probes=probes)
    raw = samples.copy()
    raw[60:, 0] = raw[60:, 0] / 2 + 0.5
    raw[30:40, 2] = np.nan
    t = np.cumsum(np.random.default_rng(0).uniform(0.3, 1.2, len(raw))) / model.rate
    expected = model.reconstruct(np.concatenate([raw[:60], calibration.apply(raw[60:])]), t)
    with serving(models, tmp_path) as server:
        with opened(server, "run", reply="field") as feeder, opened(server, "run", "watch") as watcher:
            feeder.feed(raw[:60], 0, t[:60])
            feeder.send({"type": "calibration", "calibration": calibration.model_dump()})
            frames = feeder.until_frame(feeder.feed(raw[60:120], 60, t[60:120]))
            assert server.stop() == 0
            assert (feeder.until_closed(), watcher.until_closed(), feeder.acked) == (1012, 1012, 119)
        server.start()
        for seq in (0, 35, 61, 119):
            assert_allclose(snapshot(server, "run", seq=seq), frames[seq].data, atol=1e-5)
            assert_allclose(snapshot(server, "run", t=t[seq]), frames[seq].data, atol=1e-5)
        with opened(server, "run", reply="field", from_=110) as feeder:
            assert (feeder.hello["next_seq"], feeder.hello["last_t"]) == (120, t[119])
            frames[110:] = feeder.until_ack(feeder.feed(raw[120:], 120, t[120:])).until_frame(199)
        assert_allclose([frame.data for frame in frames], expected, atol=1e-5)
        assert_array_equal(np.array(server.http.get("/v1/runs/run/samples").json()["values"], float), raw)
        assert [each["seq"] for each in server.http.get("/v1/runs/run").json()["calibrations"]] == [60]


def test_a_run_outlives_its_model_and_a_reload_affects_only_new_runs(bundle, tmp_path, model, samples, fields):
    folder = shutil.copytree(bundle, tmp_path / "models" / "flow")
    with serving(folder.parent, tmp_path / "data") as server:
        with opened(server, "old") as feeder:
            feeder.until_ack(feeder.feed(samples[:50]))
        (folder / "manifest.json").write_text((folder / "manifest.json").read_text() + "\n")
        broken = shutil.copytree(bundle, folder.with_name("broken"))
        next(broken.glob("*.onnx")).write_bytes(b"cut short")
        reloaded = server.http.post("/v1/models/reload").json()
        assert (reloaded["models"], list(reloaded["refused"])) == (["flow"], ["broken"])
        assert "damaged" in refusal(server, "new", model="broken")["message"]
        with opened(server, "old", model="flow") as old, opened(server, "new", model="flow") as new:
            assert old.hello["digest"] == model.digest != new.hello["digest"]
        shutil.copytree(bundle, folder.with_name("later"))
        with opened(server, "newest", model="later") as feeder:
            assert feeder.hello["model"] == "later"
        assert len(list(server.data.glob("bundles/*"))) == 2
        server.kill()
        shutil.rmtree(folder.parent)
        folder.parent.mkdir()
        server.start()
        assert_allclose(snapshot(server, "old"), fields[49], atol=1e-5)
        with opened(server, "old", model="flow", reply="field") as feeder:
            assert_allclose(feeder.until_frame(feeder.feed(samples[50:51], 50))[0].data, fields[50], atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of another process's files")
def test_a_full_disk_stops_acks_corrupts_nothing_and_recovers(models, tmp_path, many):
    with serving(models, tmp_path) as server:
        process = psutil.Process(server.process.pid)
        with opened(server, "run", reply="coefficients") as feeder:
            feeder.until_ack(feeder.feed(many[:100]))
            limits = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, ((tmp_path / "runs/run.sqlite-wal").stat().st_size, limits[1]))
            feeder.until_frame(feeder.feed(many[100:2000], 100))
            (error,) = feeder.until(lambda: feeder.said("error")).said("error")
            assert (error["code"], feeder.acked) == ("storage", 99)
            assert "disk" in error["message"]
            assert server.http.get("/health/ready").status_code == 503
            assert server.http.get("/v1/runs/run/snapshot").json()["seq"] == 1999
            process.rlimit(psutil.RLIMIT_FSIZE, limits)
            feeder.until_ack(1999)
        assert server.http.get("/health/ready").is_success
        assert_array_equal(server.http.get("/v1/runs/run/samples").json()["values"], many[:2000])
        assert integrity(server, "run") == "ok"


def test_damaged_and_newer_records_are_refused_by_name_and_spare_the_rest(server, recorded):
    runs = server.data / "runs"
    (runs / "damaged.sqlite").write_bytes(b"not a database" * 100)
    with closing(sqlite3.connect(runs / "newer.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "recorded" in [info["name"] for info in server.http.get("/v1/runs?limit=1000").json()["runs"]]
    assert "damaged.sqlite" in server.http.get("/v1/runs/damaged").json()["message"]
    assert "format 99" in server.http.get("/v1/runs/newer").json()["message"]
    assert [server.http.delete(f"/v1/runs/{name}").status_code for name in ("damaged", "newer")] == [204, 204]


def test_refused_samples_can_be_rescued_from_the_file(server, run, samples):
    with opened(server, run) as feeder:
        feeder.until_ack(feeder.feed(samples[:4], t=[5, 1, 2, 3]))
    with closing(sqlite3.connect(server.data / "runs" / f"{run}.sqlite")) as db:
        ((blob,),) = db.execute("SELECT samples FROM gaps")
    layout = [("seq", "<u8"), ("t", "<f8"), ("values", "<f4", samples.shape[1])]
    assert_array_equal(np.frombuffer(blob, layout)["values"], samples[1:4])
