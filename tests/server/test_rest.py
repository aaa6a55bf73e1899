"""REST over a recorded run, against the library."""

import io

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat

from flumecast.model.geometry.derived import speed
from support.sockets import opened


def array(reply):
    return np.load(io.BytesIO(reply.raise_for_status().content))


def numbers(nested):
    return np.array(nested, float)


def test_a_snapshot_is_the_latest_or_by_seq_or_by_time(server, recorded, model, fields):
    for query, seq in [({}, 199), ({"seq": 0}, 0), ({"t": 57.4 / model.rate}, 57), ({"t": 57.6 / model.rate}, 58)]:
        reply = server.http.get(f"{recorded}/snapshot", params=query | {"format": "npy"})
        assert reply.headers["X-Flumecast-Seq"] == str(seq)
        assert_allclose(array(reply), fields[seq], atol=1e-5)


@pytest.mark.parametrize(
    ("form", "media", "read"),
    [
        ("json", "application/json", lambda reply: numbers(reply.json()["field"])),
        ("npy", "application/x-npy", array),
        ("csv", "text/csv", lambda reply: np.loadtxt(io.StringIO(reply.text), delimiter=",", skiprows=1)[:, 2:4].T),
        ("mat", "application/x-matlab-data", lambda reply: [loadmat(io.BytesIO(reply.content))[name] for name in "uv"]),
    ],
)
def test_formats_by_name_or_accept(server, recorded, fields, form, media, read):
    named = server.http.get(f"{recorded}/snapshot", params={"format": form})
    accepted = server.http.get(f"{recorded}/snapshot", headers={"Accept": f"*/*;q=0.1, text/html, {media}"})
    assert named.headers["content-type"].startswith(media)
    assert named.content == accepted.content
    assert_allclose(np.reshape(read(named), fields.shape[1:]), fields[-1], atol=1e-5)


@pytest.mark.parametrize("engine", ["netcdf4", "scipy"])
def test_netcdf(server, recorded, model, fields, tmp_path, engine):
    path = tmp_path / "snapshot.nc"
    path.write_bytes(server.http.get(f"{recorded}/snapshot?format=nc&seq=5").content)
    with xarray.open_dataset(path, engine=engine) as dataset:
        assert_allclose([dataset.u, dataset.v], fields[5], atol=1e-5)
        assert_array_equal(dataset.x, model.x)
        assert (dataset.u.dims, dataset.seq, dataset.u.attrs.get("units", "")) == (("y", "x"), 5, model.grid.units[0])


def test_vtk(server, recorded, model, fields):
    content = server.http.get(f"{recorded}/snapshot?format=vtk").content
    count = fields[0, 0].size
    assert f"DIMENSIONS {len(model.x)} {len(model.y)} 1".encode() in content
    vectors = np.frombuffer(content.partition(b"VECTORS velocity float\n")[2], ">f4", 3 * count)
    assert_allclose(vectors.reshape(-1, 3).T[:2], fields[-1].reshape(2, -1), atol=1e-5)


def test_png_is_upright_with_solids_transparent(server, recorded, model, fields):
    image = Image.open(io.BytesIO(server.http.get(f"{recorded}/snapshot?format=png&layers=speed").content))
    rows, columns = (
        np.linspace(0, n - 1, m).round().astype(int) for n, m in zip(image.size[::-1], fields.shape[2:], strict=True)
    )
    shades = np.array(image)[np.ix_(rows[::-1], columns)]
    values = speed(model.grid, fields[-1])
    assert image.width / image.height == pytest.approx(np.ptp(model.x) / np.ptp(model.y), rel=0.01)
    assert_array_equal(shades == image.info["transparency"], np.isnan(values))
    assert np.corrcoef(shades[shades > 0], values[shades > 0])[0, 1] > 0.99


def test_layers_box_and_stride(server, recorded, model, samples, fields):
    query = {"seq": 9, "layers": "speed,uncertainty_v", "stride": 2, "box": f"{model.x[1]},1e9,-1e9,{model.y[4]}"}
    reply = server.http.get(f"{recorded}/snapshot", params=query).json()
    whole = np.stack([speed(model.grid, fields[9]), model.uncertainty(samples[:10])[9, 1]])
    assert_allclose(numbers(reply["field"]), whole[:, :5:2, 1::2], atol=1e-5)
    assert (reply["y"], reply["values"]) == (list(model.y[:5:2]), samples[9].tolist())
    assert (reply["status"], set(reply["health"])) == ("ok", {"ok"})


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/snapshot?seq=200", 404, "past the latest"),
        ("/snapshot?t=1e9", 404, "ends at"),
        ("/snapshot?t=-1e9", 404, "starts at"),
        ("/snapshot?t=nan", 422, "finite"),
        ("/snapshot?seq=1&t=1", 422, "not both"),
        ("/snapshot?sequence=1", 422, "sequence"),
        ("/snapshot?format=gif", 422, "format"),
        ("/snapshot?layers=r", 422, "vorticity"),
        ("/snapshot?box=1e8,1e9,0,1", 422, "no grid point"),
        ("/series?point=1e9,0", 422, "outside"),
        ("/series", 422, "point"),
        ("/statistics?from=9&to=3", 422, "backwards"),
        ("/statistics?from=900", 404, "no frames"),
        ("/nothing", 404, "Not Found"),
        ("-missing/snapshot", 404, "no run"),
    ],
)
def test_errors_have_one_shape(server, recorded, path, status, cause):
    reply = server.http.get(recorded + path)
    assert (reply.status_code, reply.json()["type"]) == (status, "error")
    assert cause in reply.json()["message"]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        (lambda rate: {}, slice(None)),
        (lambda rate: {"from": 10, "to": 50, "every": 7}, slice(10, 51, 7)),
        (lambda rate: {"start": 9.5 / rate, "end": 20 / rate}, slice(10, 21)),
        (lambda rate: {"last": 3}, slice(-3, None)),
        (lambda rate: {"start": 1e9}, slice(0)),
        (lambda rate: {"end": -1}, slice(0)),
    ],
)
def test_samples_and_series_over_an_interval(server, recorded, model, samples, fields, query, rows):
    raw = server.http.get(f"{recorded}/samples", params=query(model.rate)).json()
    point = {"point": f"{model.x[-2]},{model.y[1]}"}
    series = server.http.get(f"{recorded}/series", params=query(model.rate) | point).json()
    assert raw["seq"] == series["seq"] == list(range(200))[rows]
    assert raw["values"] == samples[rows].tolist()
    assert_allclose(np.reshape(series["values"], (-1, 2)), fields[rows, :, 1, -2], atol=1e-4)


def test_statistics_equal_those_of_the_fields(server, recorded, fields):
    reply = server.http.get(f"{recorded}/statistics?from=20&to=150&unresolved=false").json()
    layers = dict(zip(reply["layers"], numbers(reply["field"]), strict=True))
    u, v = fields[20:151].swapaxes(0, 1)
    assert reply["frames"] == 131
    assert_allclose(layers["mean_u"], u.mean(0), atol=1e-4)
    assert_allclose(layers["rms_v"], v.std(0), atol=1e-4)
    assert_allclose(layers["stress_uv"], ((u - u.mean(0)) * (v - v.mean(0))).mean(0), atol=1e-4)


def test_posted_samples_are_reconstructed(server, model, samples):
    values = samples[:6].astype(float)
    t = np.arange(6) * 0.7 / model.rate
    values[2, 0] = np.nan
    body = {"samples": np.where(np.isnan(values), None, values).tolist(), "t": t.tolist()}
    reply = server.http.post("/v1/models/flow/reconstruct", json=body).json()
    assert_allclose(numbers(reply["fields"]), model.reconstruct(values, t), atol=1e-5)
    assert (reply["status"][2], reply["health"][2][0]) == (1, 1)
    spread = server.http.post("/v1/models/flow/reconstruct?format=npy&layers=uncertainty", json=body)
    assert_allclose(array(spread), model.uncertainty(values, t), atol=1e-5)
    assert "takes" in server.http.post("/v1/models/flow/reconstruct", json={"samples": [[1], []]}).json()["message"]


def test_moving_sensors(server, model):
    body = {"x": list(model.x[-3:]), "y": list(model.y[:3]), "components": ["u", "v", "u"], "values": [1, 0.1, 0.9]}
    reply = server.http.post("/v1/models/flow/reconstruct-points?format=npy", json=body)
    assert_allclose(array(reply), model.reconstruct_points(**body), atol=1e-5)
    assert server.http.post("/v1/models/flow/reconstruct-points", json=body | {"x": [0]}).status_code == 422


def test_model_details_and_files(server, model, bundle):
    (listed,) = server.http.get("/v1/models").json()
    assert server.http.get(f"/v1/models/{model.digest}").json().items() >= listed.items()
    for name in listed["files"]:
        assert server.http.get(f"/v1/models/flow/files/{name}").content == (bundle / name).read_bytes()
    assert server.http.get("/v1/models/flow/files/..%2F..%2Flock").status_code == 404
    assert_array_equal(array(server.http.get("/v1/models/flow/mean?format=npy")), model.mean())
    assert_allclose(array(server.http.get("/v1/models/flow/fluctuation?format=npy")), model.runtime.fluctuation())


def test_runs_are_listed_annotated_and_deleted(server, run, recorded, samples):
    path = f"/v1/runs/{run}"
    notes = "<b>α = 22°</b>'; DROP TABLE run"  # noqa: RUF001
    with opened(server, run) as feeder, opened(server, run, "watch") as watcher:
        feeder.until_ack(feeder.feed(samples[:5]))
        assert server.http.patch(path, json={"notes": notes}).json()["notes"] == notes
        first, second = (server.http.get(f"/v1/runs?limit=1&offset={n}").json()["runs"] for n in (0, 1))
        assert [(info["name"], info["live"], info["notes"]) for info in first] == [(run, True, notes)]
        assert second[0]["created"] < first[0]["created"]
        assert server.http.delete(path).status_code == 409
        assert server.http.delete(path, params={"force": True}).status_code == 204
        for peer in (feeder, watcher):
            assert (peer.until_closed(), peer.said("error")[0]["code"]) == (1008, "deleted")
    assert server.http.get(path).status_code == server.http.delete(path).status_code == 404
    assert not list(server.data.glob(f"runs/{run}*"))
    with opened(server, run) as feeder:
        assert feeder.hello["next_seq"] == 0


def test_oversized_requests_are_refused(server, samples):
    path = "/v1/models/flow/reconstruct"
    json = {"Content-Type": "application/json"}
    assert server.http.post(path, json={"samples": [samples[0].tolist()] * 10_001}).status_code == 413
    for content in (b" " * (2**24 + 1), iter([b" " * 2**20] * 17)):
        assert server.http.post(path, content=content, headers=json).json()["code"] == "too_large"


def test_docs_need_no_internet(server):
    page = server.http.get("/docs").text
    assert "http://" not in page
    assert "https://" not in page
    assert server.http.get("/static-offline-docs/swagger-ui-bundle.js").is_success


def test_health_and_metrics(server, recorded, metric):
    assert server.http.get("/health/live").is_success
    assert server.http.get("/health/ready").json()["status"] == "ok"
    assert metric(server, "samples_total") >= 200
    assert min(metric(server, f"{name}_seconds_count") for name in ("queue", "estimate", "ack_lag")) > 0
