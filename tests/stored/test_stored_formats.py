"""What a release stored must open, whole, in every later one. The files beside this are never regenerated."""

import io
import shutil
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from flumecast import load
from support.servers import serving

STORED = Path(__file__).with_name("format_1")
with np.load(STORED.with_suffix(".npz")) as archive:
    KEPT = dict(archive)


def test_a_format_1_bundle_gives_its_fields():
    (bundle,) = (STORED / "bundles").iterdir()
    model = load(bundle)
    assert_allclose(model.reconstruct(KEPT["samples"], KEPT["t"])[-5:], KEPT["fields"], atol=1e-5)
    assert_allclose(model.uncertainty(KEPT["samples"], KEPT["t"])[-5:], KEPT["uncertainty"], atol=1e-5)


def test_a_format_1_record_gives_its_samples_gaps_notes_and_frames(bundle, tmp_path):
    with serving(bundle, shutil.copytree(STORED, tmp_path / "data")) as server:
        run, samples, gaps = (server.http.get(f"/v1/runs/old{part}").json() for part in ("", "/samples", "/gaps"))
        latest = np.load(io.BytesIO(server.http.get("/v1/runs/old/snapshot?format=npy").content))
    assert (run["notes"], len(run["calibrations"]), gaps["gaps"][0]["first"]) == ("kept", 1, 30)
    assert samples["seq"] == KEPT["seq"].tolist()
    assert_allclose(np.array(samples["values"], float), KEPT["raw"])
    assert_allclose(latest, KEPT["fields"][-1], atol=1e-5)
