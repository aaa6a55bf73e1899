"""Stores a bundle and a run of each kind, with what the release makes of them. Usage: make_kinds.py NEW_FOLDER

Commit 6475897 wrote format_1_kinds with this. Run it, with tests/ on the path, when a new format is released.
"""

import io
import json
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from flumecast.client import Feeder
from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train
from support.flows import RATE, as_recording, nonlinear_wake, probe, wake
from support.servers import serving

FRAMES = 900
FIELD_STRIDE = 45  # every frame's coefficients are kept, so a few fields are enough to pin the decoder


def trained(folder, fields, **recipe):
    return train([as_recording(fields)], Recipe(**{"effort": 0} | recipe), folder)


def network(folder):
    fields = nonlinear_wake(2 * FRAMES)
    model = trained(folder, fields[:FRAMES], channels=5, effort=1)
    assert model.manifest.network_tolerance
    return model, probe(model, fields[FRAMES:])


def conditions(folder):
    shifts = {"low": -0.2, "high": 0.2}
    recordings = [as_recording(wake(FRAMES, 1, shift)) for shift in shifts.values()]
    model = train(recordings, Recipe(channels=8, effort=0, modes=12, conditions=tuple(shifts)), folder)
    return model, np.concatenate([probe(model, wake(FRAMES // 2, 2, shift)) for shift in shifts.values()])


def free_stream(folder):
    model = trained(folder, wake(FRAMES), channels=6, modes=12, freestream=1.0)
    samples = probe(model, wake(FRAMES, 7)) * np.linspace(1, 1.2, FRAMES)[:, None]
    samples[20:25, -1] = np.nan
    samples[40, -1] = 50
    return model, samples


def snn(folder):
    model = trained(folder, wake(FRAMES), channels=8, method="quasi-epod", refine="snn", effort=0.05)
    return model, probe(model, wake(FRAMES, 7))


def l1(folder):
    model = trained(folder, wake(FRAMES), channels=12, method="l1", modes=16, screen=False)
    return model, probe(model, wake(FRAMES, 7))


def logged(folder):
    def instruments(fields):
        speed = np.hypot(fields[:, 0], fields[:, 1])
        return np.column_stack((speed[:, 5, 8], speed[:, 9, 17], 500 * speed[:, 7, 12] ** 2, 40 * fields[:, 1, 8, 21]))

    fields = wake(3 * FRAMES)
    log = folder.with_suffix(".csv")
    rows = np.column_stack((np.arange(len(fields)) / RATE, instruments(fields)))
    np.savetxt(log, rows, delimiter=",", header="time,wire1,wire2,tap1,tap2", comments="")
    slow = as_recording(fields[::5], rate=RATE / 5)
    model = train([slow], Recipe(probe_logs=(log,), clock_offset=0, modes=12, effort=0), folder)
    return model, instruments(wake(FRAMES, 7))


def fast_decoder(folder):
    with patch("flumecast_offline.export.fast_decoder.WORTHWHILE_BYTES", 0):
        model = trained(folder, wake(FRAMES), channels=6)
    assert "fast_decoder.onnx" in model.manifest.files
    return model, probe(model, wake(FRAMES, 7))


def with_faults(healthy):
    """Times and samples that pass through every status and health."""
    samples = healthy.astype(np.float32)
    samples[60:80, 0] = np.nan
    samples[100, 1] += 8 * healthy[:, 1].std()
    samples[130:190, 2] = samples[130, 2]
    samples[240:340, 1] = 2 * healthy[:, 1].mean() - samples[240:340, 1]
    samples[400:410] = np.nan
    samples[480:570, 0] += 2.5 * healthy[:, 0].std()
    samples[640:680, :4] *= 100
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, FRAMES)
    t = (np.arange(FRAMES) + jitter * (np.arange(FRAMES) > 760)) / RATE
    kept = np.r_[0:720, 740:840, 840:FRAMES:6]
    return t[kept], samples[kept]


def store(kind, models, folder):
    model, healthy = kind(models / kind.__name__)
    t, samples = with_faults(healthy)
    with serving(models, folder) as server:
        with Feeder(server.url, kind.__name__, model=model.name, on_notice=lambda _: None) as feeder:
            feeder.send(samples, t)
        run = f"/v1/runs/{kind.__name__}"
        frames = dict(np.load(io.BytesIO(server.http.get(f"{run}/frames").content)))
        events = server.http.get(f"{run}/events?limit=1000").json()["events"]
        server.stop()
    (folder / "lock").unlink()
    np.savez_compressed(
        folder / f"{kind.__name__}.npz",
        **frames,
        fields=model.reconstruct(samples, t)[::FIELD_STRIDE],
        spread=model.uncertainty(samples, t)[::FIELD_STRIDE],
        moving=model.reconstruct_points([1.0, 1.55], [0.12, -0.3], ["u", "v"], [0.7, 0.05]),
        events=json.dumps(events),
        digest=model.digest,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in (network, conditions, free_stream, snn, l1, logged, fast_decoder):
            store(kind, Path(scratch), Path(sys.argv[1]))
