"""Samples and fields as a notebook holds them give the same numbers as plain arrays, or are refused."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from flumecast import FlumecastError, Health, Status
from flumecast.model import Calibration
from support.flows import GRID, RATE, fit, wake

NOON = pd.Timestamp("2024-03-04 12:00")


def fields_of(dataset):
    return np.stack((dataset.u, dataset.v), 1)


def test_a_table_gives_a_dataset_with_units_and_status(model, table, samples, t):
    table.iloc[50, 2] = np.nan
    fields = model.reconstruct(table)
    estimates = model.estimate(table.to_numpy(), t)
    assert_array_equal(fields_of(fields), model.decode(estimates))
    assert fields.u.dims == ("time", "y", "x")
    assert [fields[name].units for name in ("u", "x", "time", "uncertainty")] == ["m/s", "m", "s", "m/s"]
    assert_array_equal(fields.time, t)
    assert_array_equal(fields.x, model.x)
    assert_array_equal(fields.status, estimates.status)
    assert fields.status[50] == Status.DEGRADED
    assert fields.status.flag_meanings.split()[Status.OUT_OF_RANGE] == "out_of_range"
    assert fields.health.sel(channel=table.columns[2])[50] == Health.MISSING
    assert_array_equal(fields_of(model.uncertainty(table)), model.uncertainty(table.to_numpy(), t))


def test_the_dataset_can_be_saved_and_read_as_a_recording(model, table, tmp_path):
    from flumecast_offline import open_recordings

    fields = model.reconstruct(table)
    fields.to_netcdf(tmp_path / "fields.nc")
    (recording,) = open_recordings(tmp_path / "fields.nc")
    assert recording.grid == model.grid
    assert_array_equal(recording.read(0, len(table)), fields_of(fields))


SPELLINGS = {
    "columns in another order": lambda table: table.iloc[:, ::-1],
    "other columns too": lambda table: table.assign(temperature=20.0, remark="fine"),
    "other case and punctuation": lambda table: table.rename(columns=lambda name: name.upper().replace("_", " ")),
    "units in the names": lambda table: (100 * table.astype(float)).add_suffix(" [cm/s]"),
    "numbered columns": lambda table: table.set_axis(range(table.shape[1]), axis=1),
    "nullable numbers": lambda table: table.astype("Float64"),
    "time as a column": lambda table: table.reset_index(),
    "time in ms": lambda table: table.set_axis(pd.Index(1000 * table.index, name="Time (ms)")),
    "an unnamed index of times": lambda table: table.rename_axis(None),
    "row numbers with some dropped": lambda table: table.set_axis(np.round(table.index.to_numpy() * RATE).astype(int)),
    "durations": lambda table: table.set_axis(pd.to_timedelta(table.index, "s")),
    "dates": lambda table: table.set_axis(NOON + pd.to_timedelta(table.index, "s")),
    "zoned dates": lambda table: table.set_axis(NOON.tz_localize("Asia/Tokyo") + pd.to_timedelta(table.index, "s")),
    "a column of dates": lambda table: table.assign(when=NOON + pd.to_timedelta(table.index, "s")).reset_index(
        drop=True
    ),
    "a Dataset": lambda table: table.iloc[:, ::-1].to_xarray(),
    "a Dataset in ms": lambda table: table.to_xarray().assign_coords(
        time=("time", 1000 * table.index, {"units": "ms"})
    ),
    "a DataArray by channel": lambda table: table.iloc[:, ::-1].to_xarray().to_dataarray("channel"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_is_read_by_its_labels(model, table, samples, t, spelling):
    fields = model.reconstruct(SPELLINGS[spelling](table))
    assert_allclose(fields_of(fields), model.reconstruct(samples, t), atol=1e-5)


def test_the_dataset_keeps_the_tables_own_times(model, table):
    dates = NOON + pd.to_timedelta(table.index, "s")
    assert_array_equal(model.reconstruct(table.set_axis(dates)).time, dates)
    assert_allclose(model.reconstruct(table.reset_index(drop=True)).time, np.arange(len(table)) / RATE)


def test_a_stream_takes_tables_too(model, table, samples, t):
    stream = model.stream()
    stream.prime(table.iloc[:60, ::-1])
    pushed = stream.push(table.iloc[60:, ::-1])
    assert_allclose(pushed.coefficients, model.estimate(samples, t).coefficients[60:], atol=1e-5)
    with pytest.raises(FlumecastError, match="give `t=`"):
        stream.push(samples)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda table: table.drop(columns="p2_v"), "no column p2_v; they have p1_u"),
        (lambda table: table.set_axis(list("abcdefgh"), axis=1), "no column p1_u"),
        (lambda table: pd.concat((table, table.p1_u), axis=1), "2 columns fit the channel p1_u"),
        (lambda table: table.rename(columns={"p1_u": "p1_u [V]"}), "is in V, but its channel in m/s"),
        (lambda table: table.assign(p1_u="high"), "Column p1_u must be numbers"),
        (lambda table: table.rename_axis("time [turns]"), "times are in 'turns'"),
        (lambda table: table.set_axis([f"row {number}" for number in range(len(table))]), "t must be numbers"),
        (lambda table: table.iloc[::-1], "increase"),
    ],
)
def test_a_table_that_cannot_be_placed_is_refused(model, table, harm, message):
    with pytest.raises(FlumecastError, match=message):
        model.reconstruct(harm(table))


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: np.round(t * 1e9).astype("m8[ns]"),
        lambda t: np.round(t * 1e3).astype("m8[ms]"),
        lambda t: np.datetime64("2024-03-04") + np.round(t * 1e3).astype("m8[ms]"),
        lambda t: [timedelta(seconds=second) for second in t],
        lambda t: [datetime(2024, 3, 4, tzinfo=UTC) + timedelta(seconds=second) for second in t],
        lambda t: pd.Series(pd.to_timedelta(t, "s")),
        lambda t: xr.DataArray(1000 * t, attrs={"units": "ms"}),
    ],
)
def test_durations_and_dates_are_times(model, samples, t, spell):
    assert_allclose(model.reconstruct(samples, spell(t)), model.reconstruct(samples, t), atol=1e-5)


def test_a_model_without_a_rate_counts_rows_and_refuses_durations(tmp_path, table):
    model = fit(wake(300), tmp_path, rate=None, probes=4)
    assert_array_equal(fields_of(model.reconstruct(table)), model.reconstruct(table.to_numpy()))
    with pytest.raises(FlumecastError, match="counts frames"):
        model.reconstruct(table.to_numpy(), pd.to_timedelta(table.index, "s"))


def test_a_masked_value_is_missing_wherever_numbers_are_taken(model, samples, unseen):
    gappy = samples.copy()
    gappy[::7, 1] = np.nan
    masked = np.ma.masked_equal(np.nan_to_num(gappy, nan=-9999), -9999)
    assert_array_equal(model.reconstruct(masked), model.reconstruct(gappy))
    assert_array_equal(model.reconstruct(list(masked)), model.reconstruct(gappy))
    calibration = Calibration(channels=tuple(channel.name for channel in model.channels), probes=())
    assert_array_equal(calibration.apply(masked), gappy)
    assert np.isnan(model.read_channels(np.ma.masked_array(unseen[:2], True))).all()
    places = [1.0, 1.5], [0.1, -0.3], ["u", "v"]
    masked_point = np.ma.masked_array([0.7, -9999], [False, True])
    assert_array_equal(
        model.reconstruct_points(*places, masked_point), model.reconstruct_points(*places, [0.7, np.nan])
    )


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (0, 2, 3, 1), (1, 0, 2, 3)])
def test_fields_with_their_axes_in_another_order_are_refused(model, unseen, order):
    with pytest.raises(FlumecastError, match=r"needs \(time, component, y, x\) = \(any, 2, 15, 24\)"):
        model.read_channels(unseen[:5].transpose(order))


def test_a_dataset_of_fields_is_read_by_its_labels(model, dataset, unseen):
    turned = dataset[["v", "u"]].transpose("x", "time", "y").isel(y=slice(None, None, -1))
    readings = model.read_channels(turned)
    assert_array_equal(readings.to_dataarray().T, model.read_channels(unseen))
    assert_allclose(fields_of(model.reconstruct(readings)), model.reconstruct(model.read_channels(unseen)), atol=1e-5)
    with pytest.raises(FlumecastError, match="24 values of x from 1 to"):
        model.read_channels(dataset.assign_coords(x=np.array(GRID.x) + 1))
    with pytest.raises(FlumecastError, match="no 'v'"):
        model.read_channels(dataset[["u"]])
    with pytest.raises(FlumecastError, match="a Dataset or an array"):
        model.read_channels(dataset.u.isel(time=0).to_pandas())


def test_numbered_frames_give_samples_at_the_models_rate(model, dataset):
    for numbered in (dataset.assign_coords(time=np.arange(600)), dataset.drop_vars("time")):
        fields = model.reconstruct(model.read_channels(numbered))
        assert_allclose(fields.time, dataset.time)
        assert fields.history[-1] == 1
