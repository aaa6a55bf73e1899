"""Markers, and each analysis through REST, the client, the record and a log: all give the same."""

import io
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from flumecast import FlumecastError, open_log, open_run
from flumecast.analysis.formats import WRITERS
from flumecast.cli.export import command as export
from flumecast.client import Feeder, mark
from flumecast.store import database
from support.flows import RATE, X, Y

PATH = "/v1/runs/marked"
POINT = (X[17], Y[9])
AT = f"{POINT[0]},{POINT[1]}"
NAME = "<b>flap</b> = 5°'; --"


@pytest.fixture(scope="module")
def readings(model, unseen):
    samples = model.read_channels(unseen)
    samples[500:540] = np.nan
    return samples


@pytest.fixture(scope="module")
def marked(server, readings):
    """NAME holds over seqs 99 to 198 and 299 to 449."""
    with Feeder(server.url, "marked") as feeder:
        for name, part in zip((NAME, "off", NAME), np.split(readings[:300], 3), strict=True):
            feeder.send(part)
            feeder.mark(name)
        feeder.send(readings[300:])
    mark(server.url, "marked", "off", 4.5)
    mark(server.url, "marked", "calm", 0.2, 0.6)
    return np.r_[99:199, 299:450]


def test_markers_are_listed_and_every_query_takes_one(server, marked, tmp_path):
    listed = server.http.get(f"{PATH}/markers").json()["markers"]
    assert [(each["name"], each["start"], each["end"]) for each in listed] == [
        ("calm", 0.2, 0.6), (NAME, 0.99, None), ("off", 1.99, None), (NAME, 2.99, None), ("off", 4.5, None),
    ]  # fmt: skip

    def get(route, **query):
        return server.http.get(f"{PATH}/{route}", params={"marker": NAME} | query).raise_for_status()

    assert get("samples").json()["seq"] == get("series", point=AT).json()["seq"] == marked.tolist()
    assert get("samples", last=2, to=400).json()["seq"] == [197, 198, 399, 400]
    assert get("snapshot").json()["seq"] == 99
    assert np.load(io.BytesIO(get("frames").content))["t"][0] == 0.99
    assert (
        get("statistics", layers="mean_u").json()["frames"] == get("spectrum", point=AT).json()["frames"] == len(marked)
    )
    export("marked", tmp_path / "run.nc", server.data, marker=NAME)
    with xarray.open_dataset(tmp_path / "run.nc", decode_timedelta=False) as exported:
        assert_allclose(exported.time, marked / RATE)
        assert json.loads(exported.markers)[1] == {"name": NAME, "start": 0.99, "end": None}


@pytest.mark.parametrize(
    ("route", "query", "ask", "name"),
    [
        ("statistics", {}, lambda run: run.statistics(), "stress_uv_ci"),
        ("spectrum", {"point": AT}, lambda run: run.spectrum([POINT]), "v"),
        ("series", {"point": AT, "layers": "q"}, lambda run: run.series([POINT], layers="q"), "q"),
        ("phase-average", {"on": "p1_v", "bins": 4}, lambda run: run.phase_average("p1_v", 4), "v"),
        ("conditional-average", {"on": "p1_v", "above": 0}, lambda run: run.conditional_average("p1_v", 0), "rms_u"),
    ],
)
def test_every_interface_gives_the_same(server, marked, model, readings, route, query, ask, name):
    reply = server.http.get(f"{PATH}/{route}", params=query | {"start": 1.5, "format": "nc"}).raise_for_status()
    served = xarray.load_dataset(io.BytesIO(reply.content), engine="scipy")
    for run in (open_run("marked", server.data), open_run("marked", url=server.url), open_log(model, readings)):
        found = ask(run.between(1.5))[name]
        assert_allclose(found, served[name], atol=1e-3 * float(abs(found).max()))
        assert found.units == served[name].units


def test_two_intervals_or_runs_are_compared(server, marked, recorded):
    run = open_run("marked", server.data)
    cases = {"other_marker": ("off", run.during("off")), "other_run": ("recorded", open_run("recorded", server.data))}
    for parameter, (value, other) in cases.items():
        reply = server.http.get(
            f"{PATH}/comparison", params={"marker": NAME, parameter: value, "layers": "rms_v,rms_v_ci"}
        )
        expected = run.during(NAME).compare(other)
        assert_allclose(np.array(reply.json()["field"], float), [expected.rms_v, expected.rms_v_ci], atol=1e-5)
        assert reply.json()["other_frames"] == expected.other_frames


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_counts_the_untrusted_frames_and_names_the_model(server, marked, model, form):
    reply = server.http.get(f"{PATH}/statistics", params={"format": form, "layers": "rms_u"})
    assert [reply.headers[f"X-Flumecast-{name}"] for name in ("Frames", "Untrusted-Frames", "Model-Digest")] == [
        "560",
        "40",
        model.digest,
    ]
    if form == "mat":
        assert loadmat(io.BytesIO(reply.content))["untrusted_frames"] == 40
    elif form != "npy":
        assert b"untrusted_frames" in reply.content


def test_a_series_as_a_table(server, marked, model, readings):
    query = {"point": AT, "layers": "v,vorticity", "from": 490, "to": 510}
    table = pd.read_csv(io.BytesIO(server.http.get(f"{PATH}/series", params=query | {"format": "csv"}).content))
    assert list(table) == [
        "t [s]",
        "seq",
        "status",
        "v@1.7,0.2 [m/s]",
        "vorticity@1.7,0.2 [1/s]",
        f"model {model.digest}",
    ]
    assert_allclose(table.iloc[:, 3], model.reconstruct(readings)[490:511, 1, 9, 17], atol=1e-4)
    mat = loadmat(
        io.BytesIO(server.http.get(f"{PATH}/series", params=query | {"format": "mat"}).content), simplify_cells=True
    )
    assert_array_equal(mat["status"], table.status)
    assert (mat["units"]["vorticity"], mat["status"][-1]) == ("1/s", 3)


def test_frames_without_data_have_no_misfit_and_no_statistics(server, marked):
    assert server.http.get(f"{PATH}/snapshot?seq=520").json()["misfit"] is None
    reply = server.http.get(f"{PATH}/statistics?from=505&to=530").json()
    assert (reply["frames"], reply["untrusted_frames"], set(np.ravel(reply["field"]))) == (0, 26, {None})


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/statistics?marker=never", None, 404, "the run has calm"),
        ("GET", "/comparison", None, 422, "compare with"),
        ("GET", "/comparison?other_run=nope", None, 404, "no run"),
        ("GET", "/comparison?other_start=2&other_end=1", None, 422, "backwards"),
        ("GET", "/spectrum?signal=p1_u&to=5", None, 422, "16 trusted"),
        ("GET", "/phase-average?format=png", None, 422, "format"),
        ("GET", "/snapshot?marker=off&seq=1", None, 422, "not both"),
        ("POST", "/markers", {"name": " "}, 422, "name"),
        ("POST", "/markers", {"name": "a\nb"}, 422, "name"),
        ("POST", "/markers", {"name": "a", "end": 0}, 422, "backwards"),
        ("DELETE", "/markers/99", None, 404, "no marker"),
    ],
)
def test_refusals(server, marked, method, path, body, status, cause):
    reply = server.http.request(method, PATH + path, json=body)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text


def test_a_record_of_the_first_release_is_read_unchanged_from_an_archive(tmp_path, monkeypatch, request):
    data = shutil.copytree(request.config.rootpath / "tests/stored/format_1", tmp_path / "data")
    before = (data / "runs/old.sqlite").read_bytes()
    with monkeypatch.context() as patched:
        patched.setattr(database, "_is_writable", lambda _: False)  # root may write anywhere
        run = open_run("old", data)
        assert run.markers == []
        assert run.statistics().unresolved.startswith("approximate")
        with pytest.raises(FlumecastError, match="writable"):
            run.mark("late", 0.1)
    assert (data / "runs/old.sqlite").read_bytes() == before
    added = run.mark("late", 0.1)
    assert open_run("old", data).markers == [added]
    run.unmark(added)
    assert run.markers == []


def test_a_movie_shows_each_frame_and_fades_the_untrusted(server, marked, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    path = tmp_path / "run.mp4"
    for _ in range(2):  # an earlier movie is replaced
        export("marked", path, server.data, first=490, to=509, every=5, layer="u")
    decoding = ["ffmpeg", "-v", "error", "-i", path, "-s", "64x48", "-pix_fmt", "gray", "-f", "rawvideo", "-"]
    pictures = np.frombuffer(subprocess.check_output(decoding), np.uint8).reshape(-1, 48, 64).astype(float)
    field = pictures[:, 12:36, 12:50]
    assert len(pictures) == 4
    assert abs(field[0] - field[1]).mean() > 3
    assert field[2:].mean() > field[:2].mean() + 40


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("a.mp4", {"layer": "u,v"}, "one layer"),
        ("a.mp4", {"limits": "2,1"}, "lower and then"),
        ("a.nc", {"fps": 5}, "for a movie"),
    ],
)
def test_a_refused_movie_leaves_nothing(server, marked, tmp_path, output, options, cause):
    with pytest.raises(FlumecastError, match=cause if shutil.which("ffmpeg") else None):
        export("marked", tmp_path / output, server.data, **options)
    assert not list(tmp_path.iterdir())


def test_a_movie_without_ffmpeg_says_how_to_get_it(server, marked, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FlumecastError, match="install ffmpeg"):
        open_run("marked", server.data).movie(tmp_path / "run.mp4")
