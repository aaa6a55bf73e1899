from dataclasses import replace

import numpy as np
import pytest

from flumecast import FlumecastError
from flumecast.analysis.pages.page import ReportFiles
from flumecast.cli.main import main
from flumecast_offline.evaluation.evaluation import evaluate
from flumecast_offline.evaluation.options import EvaluationOptions
from flumecast_offline.recipe import Recipe
from flumecast_offline.report.evaluation.sections import EVALUATION, evaluation_report
from flumecast_offline.training import train
from support.flows import GRID, RATE, as_recording, wake, write_netcdf

EXACT = EvaluationOptions(noise=0, clean="none")


def error_of(model, estimate, truth):
    return np.sqrt(
        np.nansum((estimate - truth) ** 2, dtype=float) / np.nansum((truth - model.mean()) ** 2, dtype=float)
    )


def write_log(path, names, t, values):
    np.savetxt(path, np.column_stack((t, values)), "%.7f", ",", header=",".join(("time", *names)), comments="")
    return path


def test_scores_equal_a_plain_working(run, model, bundle, unseen, tmp_path, table):
    page = tmp_path / "report.html"
    run(["evaluate", str(bundle), str(write_netcdf(tmp_path / "=new.nc", unseen)), "-o", str(page), "--noise", "0"])
    samples = model.read_channels(unseen)
    estimate = model.reconstruct(samples)
    spread = model.uncertainty(samples)
    alone = model.reconstruct(samples, 1000 * np.arange(len(samples)))
    for index, row in enumerate(table(page, "scores")):
        size = np.sqrt(np.nanmean((unseen - model.mean())[:, index] ** 2))
        for column, fields in (("error", estimate), ("error without history", alone)):
            expected = np.sqrt(np.nanmean((fields - unseen)[:, index] ** 2)) / size
            assert float(row[column]) == pytest.approx(expected, rel=2e-3)
        inside = (np.abs(estimate - unseen) <= 1.96 * spread)[:, index].sum() / np.isfinite(unseen[:, index]).sum()
        assert float(row["share inside the 95% band"]) == pytest.approx(inside, abs=2e-3)
        assert row["recording"] == "'=new.nc"
    by_frame = np.array([float(row["error"]) for row in table(page, "frames")])
    assert np.sqrt(np.mean(by_frame**2)) == pytest.approx(error_of(model, estimate, unseen), rel=2e-3)
    holds = {row["should hold"]: float(row["holds"]) for row in table(page, "coverage")}
    assert holds["0.95"] == pytest.approx(inside, abs=0.03)


def test_holes_and_outliers_are_not_scored(model, unseen):
    damaged = unseen.copy()
    random = np.random.default_rng(0)
    spared = np.ones(GRID.shape[1:], bool)
    for channel in model.channels:
        spared[np.abs(model.y - channel.y).argmin(), np.abs(model.x - channel.x).argmin()] = False
    damaged[np.broadcast_to((random.random((len(unseen), 1, *spared.shape)) < 0.1) & spared, damaged.shape)] = np.nan
    damaged[(300, 0, *np.argwhere(spared)[40])] = -77
    whole, holed = (
        evaluate(model, as_recording(fields), EvaluationOptions(noise=0)).scores for fields in (unseen, damaged)
    )
    assert holed.error == pytest.approx(whole.error, rel=0.02)
    assert holed.limit < whole.limit + 0.01


def test_a_log_is_aligned_and_its_faults_are_counted(run, model, bundle, unseen, tmp_path, table, capsys):
    samples = model.read_channels(unseen) + 0.003 * np.random.default_rng(0).standard_normal((len(unseen), 8))
    samples[300:, 2] = samples[300, 2]
    samples[:60, 5] = np.nan
    names = [channel.name for channel in model.channels]
    page = tmp_path / "report.html"
    log = write_log(tmp_path / "log.csv", names[::-1], 40 + np.arange(len(unseen)) / RATE, samples[:, ::-1])
    data = write_netcdf(tmp_path / "new.nc", unseen)
    run(["evaluate", str(bundle), str(data), "--probe-log", str(log), "-o", str(page)])
    assert float(capsys.readouterr().err.split("PIV time ")[1].split()[0]) == pytest.approx(40, abs=0.5 / RATE)
    health = table(page, "health")
    assert 0.4 < float(health[2]["stuck"]) <= float(health[2]["set aside"]) <= 0.5
    assert float(health[5]["missing"]) == pytest.approx(0.1)
    assert 0.5 < float(table(page, "status")[0]["degraded"]) < 0.65


def test_logged_instruments_need_their_log(flow, unseen, model, tmp_path):
    def logged(name, fields):
        values = 50 * model.read_channels(fields)
        return write_log(tmp_path / name, "abcdefgh", 3 + np.arange(len(fields)) / RATE, values)

    recipe = Recipe(probe_logs=(logged("train.csv", flow.read(0, len(flow))),), effort=0, noise=0.1)
    taps = train([flow], recipe, tmp_path / "taps")
    evaluation = evaluate(
        taps, as_recording(unseen, name="new"), EvaluationOptions(probe_logs=(logged("new.csv", unseen),))
    )
    assert evaluation.scores.error < 0.3
    assert "Error 0." in evaluation_report(taps, [evaluation]).headline
    with pytest.raises(FlumecastError, match="`probe_logs=`"):
        evaluate(taps, as_recording(unseen), EXACT)


def test_a_lead_is_scored_against_the_later_frame(flow, unseen, tmp_path):
    ahead = train([flow], Recipe(probes=4, effort=0, lead=5 / RATE), tmp_path / "ahead")
    evaluation = evaluate(ahead, as_recording(unseen), EXACT)
    estimate = ahead.reconstruct(ahead.read_channels(unseen))
    assert evaluation.playback.frames[0] == 5
    assert evaluation.scores.error == pytest.approx(error_of(ahead, estimate[:-5], unseen[5:]), rel=1e-3)


def test_each_recording_is_scored_as_its_condition(tmp_path):
    recordings = [as_recording(wake(600, shift=shift)) for shift in (0, 0.35)]
    both = train(recordings, Recipe(probes=4, effort=0, conditions=("low", "high")), tmp_path / "both")
    evaluations = [evaluate(both, as_recording(wake(200, seed=3, shift=shift)), EXACT) for shift in (0.35, 0)]
    assert [both.conditions[evaluation.condition] for evaluation in evaluations] == ["high", "low"]
    assert max(evaluation.scores.error for evaluation in evaluations) < 0.5
    status = next(table for table in evaluation_report(both, evaluations).tables if table.name == "status")
    assert status.columns[-1] == "taken for high"
    assert [round(row[-1]) for row in status.rows] == [1, 0]


def test_a_faster_free_stream_scores_as_the_training_speed_does(flow, unseen, tmp_path):
    scaled = train([flow], Recipe(probes=4, effort=0, freestream=1.0), tmp_path / "scaled")
    same = evaluate(scaled, as_recording(unseen), EXACT)
    faster = evaluate(
        scaled, as_recording(1.25 * unseen, rate=1.25 * RATE), EvaluationOptions(noise=0, clean="none", freestream=1.25)
    )
    assert faster.scores.error == pytest.approx(same.scores.error, rel=0.05)


def test_another_flow_is_called_out(model):
    report = evaluation_report(model, [evaluate(model, as_recording(2 * wake(200, shift=0.4), name="new"), EXACT)])
    assert not report.good
    assert any("out of range" in sentence for sentence in report.summary)


def test_one_frame_without_a_rate_is_enough(model, unseen):
    evaluation = evaluate(model, as_recording(unseen[:1], rate=None, name="new"), EvaluationOptions())
    assert "on 1 frame" in evaluation_report(model, [evaluation]).headline


def test_notes_name_flags_on_the_page(model, unseen, prose, tmp_path):
    recording = replace(as_recording(unseen[:5], name="new"), notes=("Give `length_scale=` for metres.",))
    evaluation = evaluate(model, recording, EXACT)
    ReportFiles(tmp_path / "report.html", EVALUATION).write(evaluation_report(model, [evaluation]))
    assert "Give `length_scale=` for metres." in evaluation.scores.notes
    assert "new: Give --length-scale for metres." in prose(tmp_path / "report.html")
    assert "`" not in prose(tmp_path / "report.html")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--length-scale", "1000"], "different grids"),
        (["--condition", "windy"], "the model knows flow"),
        (["--freestream", "2"], "free-stream channel"),
        (["--clock-offset", "2"], "goes with --probe-log"),
    ],
)
def test_refusals(bundle, flow_file, tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        main(["evaluate", str(bundle), str(flow_file), "-o", str(tmp_path / "report.html"), *options])
    assert not list(tmp_path.iterdir())
