"""Datasets, arrays and open recordings in place of files."""

import dask.array
import numpy as np
import pytest
import xarray as xr

from flumecast.errors import FlumecastError
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import ReadOptions, as_recordings, holds_fields, open_recordings

FIELDS = np.random.default_rng(0).normal(size=(7, 2, 5, 6)).astype(np.float32)
FIELDS[:, :, 1, 2] = np.nan
DATASET = xr.Dataset(
    {name: (("time", "y", "x"), FIELDS[:, index], {"units": "m/s"}) for index, name in enumerate("uv")},
    {"time": ("time", np.arange(7) / 8, {"units": "s"}), "y": np.arange(5) / 4, "x": np.arange(6) / 2},
)
ELAPSED = (np.arange(7) * np.timedelta64(40, "ms")).astype("m8[ns]")
DATASETS = {
    "plain": DATASET,
    "turned and flipped": DATASET.isel(y=slice(None, None, -1)).transpose("x", "time", "y"),
    "dates": DATASET.assign_coords(time=np.datetime64("2024-03-01") + ELAPSED),
    "durations": DATASET.assign_coords(time=ELAPSED),
    "no coordinates": DATASET.drop_vars(["time", "x", "y"]),
    "y down": DATASET.assign_attrs(y_direction="down"),
    "flagged": DATASET.assign(valid=DATASET.u > -1),
    "text beside": DATASET.assign(remark=("time", np.array(list("abcdefg"), object))),
    "scalar": DATASET[["u"]].rename(u="dye"),
    "dask": DATASET.chunk(time=3),
}
OPTIONS = ReadOptions(frames="1::2", rate=10, length_scale=2, length_unit="mm", velocity_scale=3, y_direction="down")


def read(data, **options):
    (recording,) = as_recordings(data, ReadOptions(**options))
    return recording


def assert_same(recording, expected):
    assert (recording.grid, recording.time_unit, recording.notes) == (expected.grid, expected.time_unit, expected.notes)
    np.testing.assert_array_equal(recording.times, expected.times)
    np.testing.assert_array_equal(recording.read(0, len(recording)), expected.read(0, len(expected)))


@pytest.fixture
def path(tmp_path):
    DATASET.drop_vars("time").to_netcdf(tmp_path / "piv.nc")
    return tmp_path / "piv.nc"


@pytest.mark.parametrize("options", [ReadOptions(), OPTIONS])
@pytest.mark.parametrize("kind", DATASETS)
def test_a_dataset_gives_what_its_file_gives(tmp_path, kind, options):
    DATASETS[kind].to_netcdf(tmp_path / "piv.nc")
    (expected,) = open_recordings(tmp_path / "piv.nc", options)
    assert_same(*as_recordings(DATASETS[kind], options), expected)
    with xr.open_dataset(tmp_path / "piv.nc") as opened:
        assert_same(*as_recordings(opened, options), expected)


@pytest.mark.parametrize("kind", ["dates", "durations"])
def test_dates_and_durations_become_seconds(kind):
    recording = read(DATASETS[kind])
    assert recording.time_unit == "s"
    np.testing.assert_allclose(recording.times, np.arange(7) * 0.04)


def test_a_data_array_is_one_component_or_has_them_on_an_axis():
    assert read(DATASET.v).grid.components == ("v",)
    for array in (DATASET.to_dataarray("component").drop_vars("component"), DATASET[["v", "u"]].to_dataarray()):
        np.testing.assert_array_equal(read(array).read(0, 7), FIELDS)


def test_only_the_frames_that_are_read_are_computed():
    computed = []

    def note(block, block_id=None):
        computed.append(block_id[0])
        return block

    values = dask.array.zeros((40, 512, 512), chunks=(4, -1, -1), dtype="f4").map_blocks(note, meta=np.empty(0, "f4"))
    recording = read(xr.Dataset({"dye": (("time", "y", "x"), values)}))
    assert not computed
    recording.read(4, 8)
    assert computed == [1]


def test_a_file_that_was_opened_lazily_stays_on_disk(path):
    with xr.open_dataset(path) as opened:
        read(opened).read(0, 2)
        assert not opened.u.variable._in_memory


def test_a_bare_array_has_no_rate_or_coordinates():
    recording = read(FIELDS)
    np.testing.assert_array_equal(recording.read(0, 7), FIELDS)
    assert [note.partition(":")[0] for note in recording.notes] == ["No coordinates", "No frame rate"]
    assert repr(recording) == "<Recording 'array': 7 frames of u, v on 5 by 6 points; no rate>"
    assert_same(read(FIELDS.transpose(3, 2, 1, 0), axes="xyct"), recording)


@pytest.mark.parametrize("frames", [1, 2, 7])
def test_three_axes_are_frames_of_one_component(frames):
    np.testing.assert_array_equal(read(FIELDS[:frames, 0]).read(0, frames), FIELDS[:frames, :1])


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_a_mask_becomes_nan(dtype):
    masked = np.ma.array(np.nan_to_num(FIELDS).astype(dtype), mask=np.isnan(FIELDS))
    np.testing.assert_array_equal(read(masked).read(0, 7), masked.astype("f4").filled(np.nan))


def test_a_list_may_mix_kinds_and_keeps_its_order(path):
    recordings = as_recordings([FIELDS, str(path), DATASET, read(path)])
    assert [recording.name for recording in recordings] == ["array 1", "piv.nc", "dataset 3", "piv.nc"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "type NoneType"),
        ({"u": FIELDS}, "type dict"),
        ([], "empty"),
        (FIELDS.astype(complex), "real numbers"),
        (FIELDS[:0], "shape"),
        (FIELDS.transpose(0, 2, 3, 1), "axes"),
        (DATASET.rename(u="a", v="b"), "dataset: .*variables"),
    ],
)
def test_anything_else_is_refused(data, cause):
    with pytest.raises(FlumecastError, match=cause):
        as_recordings(data)


def test_one_path_needs_no_list(path):
    for given in (path, str(path)):
        assert len(open_recordings(given)[0]) == 7
        assert holds_fields(given, ReadOptions())


def test_options_apply_to_an_open_recording_once(path):
    (expected,) = open_recordings(path, OPTIONS)
    assert as_recordings(expected, OPTIONS)[0] is expected
    assert as_recordings(expected)[0] is expected
    for first in ({}, {"rate": 10}, {"velocity_scale": 3, "length_unit": "mm"}):
        (recording,) = as_recordings(read(path, **first), OPTIONS)
        assert_same(recording, expected)
        assert recording.options == OPTIONS


def test_scaling_leaves_the_users_data_alone():
    fields = FIELDS.copy()
    by_hand = Recording("mine", read(FIELDS).grid, np.arange(7.0), None, lambda start, stop: fields[start:stop])
    for data in (fields, by_hand):
        np.testing.assert_array_equal(read(data, velocity_scale=2).read(0, 7), 2 * FIELDS)
    np.testing.assert_array_equal(fields, FIELDS)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"rate": 10}, {"rate": 20}, "`rate=10.0`, which conflicts with `rate=20.0`"),
        ({"frames": "1:"}, {"frames": "2:"}, "`frames="),
        ({"frames": "::2"}, {"rate": 10}, "`rate=` counts from the first stored frame"),
        ({}, {"flags": "strict"}, "`flags=`.*already open"),
    ],
)
def test_an_option_that_comes_too_late_is_refused_by_name(path, first, second, cause):
    with pytest.raises(FlumecastError, match=cause):
        read(read(path, **first), **second)
