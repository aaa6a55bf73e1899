"""Outputs and inputs in statistics, spectra, averages, files and the report."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray
from numpy.testing import assert_allclose
from scipy.signal import welch

from flumecast import open_log
from flumecast.client import Feeder
from support.commands import run as run_command
from support.flows import RATE
from support.forced import forced
from support.rigs import write_log
from support.servers import serving


def test_an_outputs_statistics_and_spectrum(controlled, trial):
    samples = trial.samples(controlled)
    run = open_log(controlled, samples)
    lift = controlled.predict(samples)[:, 0]
    resolved, whole = run.statistics(unresolved=False), run.statistics()
    assert_allclose([resolved.mean_lift, resolved.rms_lift], [lift.mean(), lift.std()], rtol=1e-4)
    assert whole.rms_lift**2 * whole.resolved_share_lift == pytest.approx(lift.var(), rel=1e-4)
    assert float(whole.rms_lift) == pytest.approx(trial.lift.std(), rel=0.03)
    assert (whole.mean_lift_ci.units, whole.mean_lift_ci > 0) == ("N", True)
    spectra = run.spectrum(resolution=RATE / 64)
    assert_allclose(spectra.lift_resolved, welch(lift, RATE, nperseg=64)[1][1:], rtol=2e-3)
    assert spectra.lift_coherent_from <= spectra.lift_peak <= spectra.lift_coherent_to
    change = run.between(end=2.495).compare(run.between(start=2.495))
    assert float(change.mean_lift) == pytest.approx(lift[:250].mean() - lift[250:].mean(), abs=1e-5)


def test_the_phase_of_an_input_which_rests_at_times(controlled):
    t = np.arange(1000) / RATE
    trial = forced(len(t), seed=2, flap=6 * np.cos(2 * np.pi * 12.3 * t) * (t < 8))
    found = open_log(controlled, trial.samples(controlled)).phase_average("flap")
    assert 760 < found.frames < 810
    bins = np.round(12 * 12.3 * t[:800]) % 12
    assert_allclose(found.lift, [trial.lift[:800][bins == each].mean() for each in range(12)], atol=0.05)
    assert np.ptp(found.lift.values) > 0.3


def test_outputs_come_through_rest_and_export(controlled, trial, tmp_path):
    samples = trial.samples(controlled)[:100]
    expected = controlled.estimate(samples)
    with serving(controlled.path, tmp_path / "data") as server:
        with Feeder(server.url, "run") as feeder:
            feeder.send(samples)
        series = server.http.get("/v1/runs/run/series").json()
        table = pd.read_csv(io.BytesIO(server.http.get("/v1/runs/run/series?format=csv").content))
        snapshot = server.http.get("/v1/runs/run/snapshot").json()
        posted = server.http.post("/v1/models/flap/reconstruct?stride=9", json={"samples": samples.tolist()}).json()
    for reply in (series, posted):
        assert reply["outputs"] == ["lift", "wake_v"]
        assert_allclose(
            [reply["output_values"], reply["output_uncertainty"]],
            [expected.outputs, expected.output_uncertainty],
            atol=1e-4,
        )
    assert_allclose(table["lift [N]"], expected.outputs[:, 0], atol=1e-4)
    assert (snapshot["lift"], snapshot["quantity_units"]["lift"]) == (
        pytest.approx(expected.outputs[-1, 0], abs=1e-4),
        "N",
    )
    assert not run_command("export", "run", "--data", tmp_path / "data", "-o", tmp_path / "run.nc")
    with xarray.open_dataset(tmp_path / "run.nc", decode_timedelta=False) as exported:
        assert_allclose(exported.lift_uncertainty, expected.output_uncertainty[:, 0], atol=1e-4)
        assert exported.lift.units == "N"


def test_analyse_writes_a_page_its_tables_and_a_netcdf_file(controlled, trial, tmp_path, capsys):
    samples = trial.samples(controlled)
    log = write_log(tmp_path / "log.csv", controlled, samples)
    marks = ["--mark", "<i>on</i>=2.495", "--mark", "=off=0:2.49"]
    options = [
        "--marker",
        "<i>on</i>",
        "--against",
        "=off",
        "--point",
        "1.7,0.2",
        "--when",
        "lift",
        "--above",
        2,
        "--bins",
        3,
    ]
    assert not run_command("analyse", controlled.path, log, "-o", tmp_path / "a.html", *marks, *options)
    assert "The probes resolve" in capsys.readouterr().out

    run = open_log(controlled, samples)
    expected = run.between(2.495).statistics()
    with xarray.open_dataset(tmp_path / "a.nc") as found:
        assert_allclose(found.energy, expected.energy, rtol=1e-3)
        assert_allclose(found.difference_mean_u, run.between(2.495).compare(run.between(end=2.49)).mean_u, atol=1e-5)
        assert (found.spectrum_lift.units, found.phase_swirl.dims) == ("N^2/Hz", ("phase", "y", "x"))
        assert found.conditional_mean_lift > 2
    table = pd.read_csv(tmp_path / "a.tables/statistics.csv").set_index("statistic")
    assert table.value["rms_v"] == pytest.approx(float(expected.rms_v[9, 17]), rel=1e-3)
    assert table["resolved share"]["rms_lift"] == pytest.approx(float(expected.resolved_share_lift), rel=1e-3)
    page = (tmp_path / "a.html").read_text()
    assert "<i>" not in page
    assert "&lt;i&gt;on" in page
    assert "'=off" in (tmp_path / "a.tables/markers.csv").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--above", 1], "--when"),
        (["--phase", "drag"], "nothing named"),
        (["--mark", "on"], "needs times"),
        (["--bins", 1], "--bins"),
    ],
)
def test_analyse_refuses_before_it_writes(controlled, trial, tmp_path, options, cause):
    log = write_log(tmp_path / "log.csv", controlled, trial.samples(controlled))
    assert cause in run_command("analyse", controlled.path, log, "-o", tmp_path / "a.html", *options)
    assert list(tmp_path.iterdir()) == [log]
