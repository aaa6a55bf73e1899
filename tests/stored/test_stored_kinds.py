"""Each kind of model gives the frames, verdicts and events that it gave when it was released."""

import io
import json
import shutil
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from flumecast import load
from flumecast.model import Health, Status
from support.servers import serving

STORED = Path(__file__).with_name("format_1_kinds")
KINDS = ("network", "conditions", "free_stream", "snn", "l1", "logged", "fast_decoder")
FIELD_STRIDE = 45
VERDICTS = ("status", "health", "condition", "absent")
FIGURES = ("t", "coefficients", "scale", "misfit", "uncertainty", "history")

each_kind = pytest.mark.parametrize("kind", KINDS)


def released(kind):
    with np.load(STORED / f"{kind}.npz") as archive:
        return dict(archive)


def assert_same_frames(found, kept):
    for name in VERDICTS:
        assert_array_equal(found[name], kept[name], err_msg=name)
    assert np.isnan(found["misfit"][kept["status"] == Status.NO_DATA]).all(), "it was 0, which read as a perfect fit"
    found = {**found, "misfit": np.where(kept["status"] == Status.NO_DATA, kept["misfit"], found["misfit"])}
    for name in FIGURES:
        assert_allclose(found[name], kept[name], rtol=1e-4, atol=2e-5 * np.abs(kept[name]).max(), err_msg=name)


def course(events):
    """Each change and its time. Causes may be worded better than they were, so events that only reword are left out."""
    changes = groupby(events, lambda event: {key: event[key] for key in event if key not in ("t", "cause")})
    return [(next(same)["t"], state) for state, same in changes]


@pytest.fixture(scope="module")
def server(bundle, tmp_path_factory):
    with serving(bundle, shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "data")) as running:
        yield running


def test_the_stored_runs_hold_every_status_and_health():
    for name, values in (("status", Status), ("health", Health)):
        assert {value for kind in KINDS for value in released(kind)[name].flat} == set(values)


@each_kind
def test_a_stored_bundle_gives_its_frames_and_events(kind):
    kept = released(kind)
    model = load(STORED / "bundles" / str(kept["digest"]))
    stream = model.stream()
    frames = stream.push(kept["samples"]["values"], kept["t"])
    assert model.digest == kept["digest"]
    assert_same_frames({name: getattr(frames, name) for name in (*VERDICTS, *FIGURES)}, kept)
    assert course(event.model_dump() for event in stream.events()) == course(json.loads(str(kept["events"])))


@each_kind
def test_a_stored_bundle_gives_its_fields(kind):
    kept = released(kind)
    model = load(STORED / "bundles" / str(kept["digest"]))
    samples = kept["samples"]["values"]
    moving = model.reconstruct_points([1.0, 1.55], [0.12, -0.3], ["u", "v"], [0.7, 0.05])
    assert_allclose(model.reconstruct(samples, kept["t"])[::FIELD_STRIDE], kept["fields"], rtol=1e-4, atol=1e-4)
    assert_allclose(model.uncertainty(samples, kept["t"])[::FIELD_STRIDE], kept["spread"], rtol=2e-3)
    assert_allclose(moving, kept["moving"], atol=5e-4)


@each_kind
def test_a_stored_run_gives_its_samples_frames_and_events(server, kind):
    kept = released(kind)
    run = f"/v1/runs/{kind}"
    frames = np.load(io.BytesIO(server.http.get(f"{run}/frames").content))
    snapshot = np.load(io.BytesIO(server.http.get(f"{run}/snapshot?format=npy&seq={7 * FIELD_STRIDE}").content))
    assert frames["samples"].tobytes() == kept["samples"].tobytes()
    assert_same_frames(frames, kept)
    assert_allclose(snapshot, kept["fields"][7], rtol=1e-4, atol=1e-4)
    assert server.http.get(f"{run}/events?limit=1000").json()["events"] == json.loads(str(kept["events"]))


@each_kind
def test_a_stored_run_has_approximate_statistics_and_takes_markers(server, kind):
    path = f"/v1/runs/{kind}"
    assert server.http.get(f"{path}/markers").json() == {"markers": []}
    server.http.post(f"{path}/markers", json={"name": "all", "start": -1}).raise_for_status()
    whole, resolved = (server.http.get(f"{path}/statistics?marker=all&unresolved={on}").json() for on in (True, False))
    assert whole["unresolved"].startswith("approximate")
    assert whole["untrusted_frames"] == (released(kind)["status"] > Status.DEGRADED).sum()
    whole, resolved = (np.array(each["field"][each["layers"].index("rms_u")], float) for each in (whole, resolved))
    assert_array_equal(np.isnan(whole), np.isnan(resolved))
    assert 0.9 < np.nansum(whole**2) / np.nansum(resolved**2) < 3
