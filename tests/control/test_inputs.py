"""Known inputs: they help, they may rest or step, and they are watched only for their range."""

import numpy as np
import pytest

from flumecast.analysis.checking.correcting import propose_corrections
from flumecast.analysis.checking.findings import Verdict, check_log
from flumecast.errors import FlumecastError
from flumecast.model import Health, Role, Status
from flumecast_offline import commission, train
from support.flows import RATE, as_recording, relative_error
from support.forced import forced

SETTLED = slice(60, None)


def error(model, flow, samples=None, ahead=0):
    fields = model.reconstruct(flow.samples(model) if samples is None else samples)
    return relative_error(fields[60 : len(fields) - ahead], flow.fields[60 + ahead :])


def test_an_input_is_a_channel_under_its_own_name_and_cuts_the_error(controlled, fit, training, trial):
    *probes, flap = controlled.channels
    assert (flap.name, flap.role, flap.unit) == ("flap", Role.INPUT, "deg")
    assert flap.range == pytest.approx((training.flap.min(), training.flap.max()), rel=1e-5)
    assert len(probes) == 4
    assert error(controlled, trial) < 0.8 * error(fit(probes=2, probe_logs=()), trial)


def test_placement_counts_what_the_input_tells(controlled, fit, trial):
    unaware = [(channel.x, channel.y) for channel in fit(probes=2, probe_logs=()).channels[::2]]
    assert error(controlled, trial) < error(fit(installed=unaware, inputs="flap"), trial)


@pytest.mark.parametrize("flap", [0.0, 6.0, np.repeat([0.0, 8, -8, 3, 0], 100)], ids=["zero", "held", "steps"])
def test_an_input_may_rest_or_step(controlled, flap):
    flow = forced(500, seed=3, flap=flap)
    estimates = controlled.estimate(flow.samples(controlled))
    assert (estimates.health[:, -1] == Health.OK).all()
    assert (estimates.status == Status.OK).mean() > 0.95
    misses = (controlled.decode(estimates) - flow.fields)[SETTLED]
    assert np.sqrt(np.nanmean(misses**2)) < 1.3 * estimates.uncertainty[SETTLED].mean()


@pytest.mark.parametrize("value", [14.0, -1e30])
def test_an_input_outside_its_range_puts_the_frames_out_of_range_by_name(controlled, trial, value):
    samples = trial.samples(controlled)
    samples[200:220, -1] = value
    stream = controlled.stream()
    estimates = stream.push(samples, trial.t)
    assert (estimates.status[200:220] == Status.OUT_OF_RANGE).all()
    assert (estimates.health[:, -1] == Health.OK).all()
    assert (estimates.status[:200] != Status.OUT_OF_RANGE).all()
    assert (estimates.status[400:] == Status.OK).all()
    assert np.isfinite(estimates.outputs).all()
    event = next(event for event in stream.events() if event.status == "out_of_range")
    assert event.t == trial.t[200]
    assert event.cause.startswith("flap is outside its training range, -9.")


def test_an_input_alone_is_no_data_and_a_missing_one_widens_the_band(controlled, trial):
    samples = trial.samples(controlled)
    whole = controlled.estimate(samples)
    assert (controlled.estimate(np.where([1, 1, 1, 1, 0], np.nan, samples)).status == Status.NO_DATA).all()
    without = controlled.estimate(np.where([0, 0, 0, 0, 1], np.nan, samples))
    assert np.median(without.status) == Status.DEGRADED
    assert without.uncertainty[SETTLED].mean() > 1.1 * whole.uncertainty[SETTLED].mean()
    inside = np.abs(without.outputs[:, 0] - trial.lift) < 1.96 * without.output_uncertainty[:, 0]
    assert inside[SETTLED].mean() > 0.88


def test_a_faulty_probe_is_still_set_aside_and_the_input_is_not_blamed(controlled):
    flow = forced(600, seed=4, flap=2.0)
    samples = flow.samples(controlled)
    samples[200:, 1] = samples[200, 1]
    stream = controlled.stream()
    assert (stream.push(samples, flow.t).health[300:] == [0, Health.STUCK, 0, 0, 0]).all()
    assert not [event for event in stream.events() if "flap" in event.cause]


@pytest.fixture(scope="module")
def planned(fit):
    return fit(probes=2, inputs="flap", lead=5 / RATE, plan=True)


def test_planned_inputs_sharpen_a_forecast(planned, fit, trial):
    assert [channel.name for channel in planned.channels[4:]] == ["flap", *(f"flap_ahead{n}" for n in range(1, 6))]
    assert planned.channels[-1].ahead == pytest.approx(5 / RATE)
    assert error(planned, trial, ahead=5) < 0.9 * error(fit(probes=2, inputs="flap", lead=5 / RATE), trial, ahead=5)


def test_a_plan_that_was_not_carried_out_is_forgotten(planned, trial):
    samples = trial.samples(planned)
    revised = samples.copy()
    revised[:300, 5:] *= -1
    np.testing.assert_allclose(planned.estimate(revised)[300].coefficients, planned.estimate(samples)[300].coefficients)


def test_frames_with_a_plan_are_the_same_however_the_samples_are_cut(planned, trial):
    samples = trial.samples(planned)[:80]
    samples[30:40, -2:] = np.nan
    stream = planned.stream()
    singly = np.vstack([stream.push(samples[[row]], trial.t[[row]]).coefficients for row in range(80)])
    whole = planned.estimate(samples)
    np.testing.assert_allclose(singly, whole.coefficients, atol=1e-4)
    assert (whole.health[30:40, -2:] == Health.MISSING).all()


def test_inputs_go_beside_logged_instruments_in_one_log_or_two(fit, training, trial, tmp_path):
    taps = {f"tap{n}": training.fields[:, n % 2, 3 + 2 * n, 8 + 4 * n] for n in range(4)}
    one = fit(probe_logs=training.log(tmp_path / "all.csv", **taps), inputs="FLAP", predict="lift [N]")
    apart = training.log(tmp_path / "taps.csv", **taps, **{"flap [deg]": None, "lift [N]": None})
    two = fit(probe_logs=[training.log(tmp_path / "balance.csv"), apart], inputs="flap", predict="lift")
    assert [channel.name for channel in one.channels] == [*taps, "flap"]
    assert (one.channels, one.outputs) == (two.channels, two.outputs)
    samples = np.column_stack([*(trial.fields[:, n % 2, 3 + 2 * n, 8 + 4 * n] for n in range(4)), trial.flap])
    np.testing.assert_allclose(one.predict(samples), two.predict(samples), atol=1e-3)
    assert relative_error(one.predict(samples)[SETTLED, 0], trial.lift[SETTLED]) < 0.3


def test_an_input_may_be_one_value_in_each_recording(tmp_path):
    flows = [forced(300, seed, flap=angle) for seed, angle in enumerate((-5.0, 5.0, 0.0))]
    logs = [flow.log(tmp_path / f"{number}.csv") for number, flow in enumerate(flows)]
    model = train([flow.recording for flow in flows], probes=2, probe_logs=logs, inputs="flap", effort=0)
    assert model.channels[-1].range == (-5, 5)


def test_a_log_of_inputs_alone_needs_its_clock_stated(fit, training, trial, controlled, tmp_path):
    late = training.log(tmp_path / "late.csv", late=1000)
    with pytest.raises(FlumecastError, match=r"inputs alone cannot show the offset\. Give `clock_offset=`"):
        fit(probes=2, probe_logs=late, inputs="flap")
    stated = fit(probes=2, probe_logs=late, inputs="flap", clock_offset=1000)
    assert error(stated, trial) == pytest.approx(error(controlled, trial), rel=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": "flop"}, "has no column 'flop'; it has flap, lift"),
        ({"inputs": "flap", "probe_logs": ()}, "name columns of `probe_logs=`"),
        ({"inputs": "flap", "predict": "Flap"}, "flap is given as known and as an output"),
        ({"inputs": ["flap", "FLAP"]}, "flap is named twice"),
        ({"inputs": "flap", "method": "epod"}, "`inputs=` needs"),
        ({"inputs": "flap", "plan": True}, "give both"),
        ({"inputs": "flap", "predict": "lift", "probes": None}, "0 other columns that vary.*Or place probes"),
        ({}, "unless it gives them `inputs=` or `predict=`"),
    ],
)
def test_inputs_that_cannot_work_are_refused_with_the_cause(fit, options, cause):
    with pytest.raises(FlumecastError, match=cause):
        fit(**{"probes": 2} | options)


def test_an_input_that_never_moves_is_refused(fit, training, tmp_path):
    with pytest.raises(FlumecastError, match="The input pump does not vary"):
        fit(probes=2, probe_logs=training.log(tmp_path / "log.csv", pump=np.ones(1500)), inputs="pump")


def test_scoring_takes_the_inputs_from_a_log_and_simulates_the_probes(controlled, planned, trial, tmp_path):
    with pytest.raises(FlumecastError, match="takes flap as known"):
        controlled.score(trial.recording)
    log = trial.log(tmp_path / "log.csv")
    scores = controlled.score(trial.recording, probe_logs=log, noise=0.002)
    assert scores.error == pytest.approx(error(controlled, trial), rel=0.1)
    lift = controlled.predict(trial.samples(controlled))[:, 0]
    assert scores.outputs["lift"].rms_error == pytest.approx(np.sqrt(np.mean((lift - trial.lift) ** 2)), rel=0.1)
    assert set(scores.outputs) == {"lift", "wake_v"}

    probes = dict(zip((channel.name for channel in planned.channels), trial.samples(planned).T[:4], strict=False))
    scores = planned.score(as_recording(trial.fields), probe_logs=trial.log(tmp_path / "all.csv", **probes))
    assert scores.error == pytest.approx(error(planned, trial, ahead=5), rel=0.1)


@pytest.mark.parametrize("flap", [0.0, 7.0, None], ids=["zero", "held", "moving"])
def test_check_judges_the_probes_given_the_input(controlled, flap):
    samples = forced(3000, seed=8, flap=flap).samples(controlled)
    assert check_log(controlled, samples).verdict is Verdict.READY
    samples[:, 0] *= 1.3
    assert any(fault.startswith("p1_u") for fault in check_log(controlled, samples).faults)


def test_check_names_an_input_out_of_range_and_calibrates_nothing(controlled, planned, trial):
    (fault,) = check_log(planned, trial.samples(planned) * np.where(np.arange(10) == 4, 3, 1)).faults
    assert fault.startswith("flap is outside its training range")
    with pytest.raises(FlumecastError, match="cannot calibrate"):
        propose_corrections(controlled, trial.samples(controlled), trial.t)


def test_a_cause_is_named_of_the_probes_while_the_input_rests(controlled):
    flow = forced(600, seed=4, flap=0.0)
    samples = flow.samples(controlled)
    samples[200:, :4] *= 100
    stream = controlled.stream()
    stream.push(samples, flow.t)
    assert stream.events()[-1].cause.startswith("every value is about 100 times")


def test_commissioning_is_refused_with_its_cause(controlled, trial):
    with pytest.raises(FlumecastError, match="cannot be commissioned: it has inputs"):
        commission(controlled, trial.samples(controlled))
