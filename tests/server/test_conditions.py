"""Two conditions with different solids, and a free-stream channel, through the stream, the record and REST."""

import numpy as np
from numpy.testing import assert_allclose

from flumecast.client import Feeder, decode
from flumecast.model import Status
from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train
from support.flows import as_recording, wake
from support.servers import serving


def high(frames, seed):
    fields = wake(frames, seed, shift=0.35)
    fields[:, :, :2, :3] = np.nan
    return fields


def test_conditions_and_scale_reach_frames_snapshots_and_statistics(tmp_path):
    recipe = Recipe(probes=4, modes=12, effort=0, clean="none", conditions=("low", "high"), freestream=1)
    model = train([as_recording(wake(500)), as_recording(high(500, 1))], recipe, tmp_path / "both")
    samples = 1.25 * model.read_channels(np.concatenate([wake(200, 2), high(500, 3)]))
    fields = model.reconstruct(samples, np.arange(700) / 125)
    with serving(model.path, tmp_path / "data") as server:
        with Feeder(server.url, "run", reply="coefficients", rate=125) as feeder:
            feeder.send(samples)
            frames = [feeder.receive(30) for _ in samples]
        server.kill()
        server.start()
        snapshot = server.http.get("/v1/runs/run/snapshot?seq=690").json()
        statistics = server.http.get("/v1/runs/run/statistics?layers=mean_u,rms_v&unresolved=false").json()
    assert [(frames[seq].condition, frames[seq].scale) for seq in (190, 690)] == [("low", 1.25), ("high", 1.25)]
    assert_allclose(decode(model, frames), fields, atol=1e-5)
    assert (snapshot["condition"], snapshot["scale"]) == ("high", 1.25)
    assert_allclose(np.array(snapshot["field"], float), fields[690], atol=1e-5)
    is_trusted = [frame.status <= Status.DEGRADED for frame in frames]
    assert statistics["frames"] == sum(is_trusted)
    u, v = np.ma.masked_invalid(fields[is_trusted].astype(float)).swapaxes(0, 1)
    assert_allclose(np.array(statistics["field"], float), np.ma.stack([u.mean(0), v.std(0)]).filled(np.nan), atol=1e-4)
